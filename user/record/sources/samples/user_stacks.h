/* The samples and the stacks of sleeps that the BPF programs take of running processes. */
#pragma once

#include "user/record/host/bpf/bpf_session.h"
#include "user/record/sources/samples/stack_namer.h"
#include "user/record/tasks/tasks.h"

/* One task's. It is zeroed at first. */
struct task_stacks {
	address_vec signatures; /* see stack_namer.h */
	uint64_t last_sleep; /* the start of the last that has its stack, or cannot get one */
};

struct user_stacks {
	struct tasks *tasks;
	struct bpf_session *bpf;
	struct stack_namer namer; /* has the stack that was taken last */
	struct table modules; /* by binary: a copy with the names of its debug file */
	struct module *vdso;
	uint64_t least_period, period; /* of the samples: as asked for, and as it is now */
};

/* Starts the clock. Returns 0 or a negative errno. */
int user_stacks_begin(struct user_stacks *stacks, struct tasks *tasks, struct bpf_session *bpf);

/* Never goes below the period that was asked for. */
void user_stacks_set_period(struct user_stacks *stacks, uint64_t period);

/* Gives the task a sample, or the stack of a sleep. Returns false if it had that already. */
bool user_stacks_take(struct user_stacks *stacks, struct task *task, struct task_stacks *own,
		      const struct user_stack_record *record);

/* For a task that was asleep when tracing began. That sleep starts at the task's time. */
void user_stacks_take_snapshot(struct user_stacks *stacks, struct task *task,
			       struct task_stacks *own, const struct snapshot_record *snapshot);

/* Reads the stack of a task whose sleep was reported to begin at `start`, if that still goes on. */
void user_stacks_read_sleeper(struct user_stacks *stacks, struct task *task,
			      struct task_stacks *own, uint64_t start);

/* Reports lost samples. It takes a zeroed one too. */
void user_stacks_end(struct user_stacks *stacks);
