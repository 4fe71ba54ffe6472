/* What keeps a running process from taking the runtime safely. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define HAS_HOOKS_ALREADY "a uktrace started it with hooks, which stay for its whole life"

/* Fails with the reason and the way out. */
int obstacles_check(pid_t process);

/* Whether its threads run, and may make any system call. */
bool obstacles_allow_loan(pid_t process);
