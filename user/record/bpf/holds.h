/* Does what a task is waiting for at a probe, and releases it. */
#pragma once

#include "user/record/bpf/stops.h"
#include "user/record/tasks.h"

/* A task that needs ptrace for itself, and waits for uktrace to let go of the others. */
struct waiter {
	struct question question;
	pid_t task;
	uint64_t deadline;
};

struct holds {
	struct tasks *tasks;
	struct stops *stops;
	VEC(struct waiter) waiters;
};

void holds_handle(struct holds *holds, struct task *task, const struct hold_record *record);

/* Releases the waiters whose wait is over. */
void holds_check(struct holds *holds);

/* A task has gone on, with or without its answer. */
void holds_resume(struct holds *holds, struct task *task, const struct resume_record *record);
