/*
 * A signal that a task ignores still wakes it if it is ptraced, which cuts some system calls short.
 * This makes them go on, so that the program sees what it would have seen.
 */
#pragma once

#include "arch/process.h"
#include "user/base/table.h"
#include "user/record/bpf/kernel.h"

struct interruptions {
	struct table by_task;

	/* With LOSES_FIRST_ARGUMENT: who knows a task's last call. */
	struct kernel *kernel;
	struct table last_calls; /* if there is none; tasks then stop at every call */
};

/*
 * For a task in any stop but a system call's. `spurious` says that what stopped it would not have
 * woken it untraced. Returns whether it must be resumed with PTRACE_SYSCALL.
 */
bool interruptions_at_stop(struct interruptions *interruptions, pid_t task, bool spurious);
bool interruptions_at_call(struct interruptions *interruptions, pid_t task);

/* Whether a signal would do nothing to a task. */
bool interruptions_ignores(pid_t task, int signal);

/* Before a detach. A wait can go on unattended, but a transfer must return what it has done. */
void interruptions_let_go(struct interruptions *interruptions, pid_t task);

void interruptions_forget(struct interruptions *interruptions, pid_t task);
void interruptions_free(struct interruptions *interruptions);
