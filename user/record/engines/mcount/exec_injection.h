/* Follows a task into a program that preloads nothing, and injects the runtime at its start. */
#pragma once

#include "user/base/vec.h"
#include "user/record/engines/mcount/pool.h"

typedef VEC(struct exec_injection *) exec_injections;

/*
 * For a process's first thread, which is about to exec and waits for the recorder. `is_child` says
 * that it is uktrace's own. Fails if it cannot be ptraced.
 */
int exec_injection_begin(exec_injections *all, const struct pool *pool, pid_t process,
			 bool is_child);

/* Returns a process whose injection has failed, and describes that; or 0. */
pid_t exec_injection_take_failure(exec_injections *all);

void exec_injection_end_all(exec_injections *all);
