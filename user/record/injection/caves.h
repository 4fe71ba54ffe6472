/* Finds room for a borrowed thread's stub, in executable memory that no code uses. */
#pragma once

#include "user/record/host/memory_map.h"
#include "user/record/host/ptrace/loan.h"

cave_vec caves_find(pid_t process, const region_vec *regions);
