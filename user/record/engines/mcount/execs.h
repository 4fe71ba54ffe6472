/* Decides how the mcount runtime can get into the program that a task will exec. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/plan/selection/selection.h"

/* `request` is a copy of a BLOCK_EXEC's header, and `body` the rest of that block. */
enum exec_answer execs_can_follow(const struct selection *selection, const struct block *request,
				  const char *body);
