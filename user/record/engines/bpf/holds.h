/* Does what a held task is waiting for, and releases it. */
#pragma once

#include "user/record/engines/bpf/prober.h"
#include "user/record/host/ptrace/parking.h"

/* A task that is about to use ptrace, and waits until uktrace has no tracees. */
struct waiter {
	struct hold_key key;
	uint64_t deadline;
};

struct holds {
	struct prober *prober;
	struct parking *parking;
	VEC(struct waiter) waiters;
};

/* The task is NULL if it is not known. */
void holds_handle(struct holds *holds, struct task *task, const struct hold_record *record);

/* For a fork, an exec, an exit or a renaming. A new process or program gets its probes. */
void holds_take_change(struct holds *holds, const struct task_record *record);

/* Releases the waiters once uktrace has no tracees, or at their deadline. */
void holds_check(struct holds *holds);

void holds_free(struct holds *holds);
