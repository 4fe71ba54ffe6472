/*
 * Traces processes that are already running. Probes go in first, except those of an outline. Then
 * each task's events begin with a snapshot of its stack; so do those of a new process or program.
 */
#pragma once

#include "user/record/engines/bpf/outline.h"
#include "user/record/host/target.h"
#include "user/record/sources/scheduler/kernel_activity.h"

struct live_attach {
	struct target *target; /* NULL if the program was launched */
	struct binary *program; /* NULL for a cgroup */
	struct prober *prober;
	struct kernel_activity *kernel_activity;
	struct budget *budget;
	struct user_stacks stacks;
	struct outline outline;
	uint64_t last_sweep; /* for the stacks of sleepers */
	bool must_search; /* for tasks that are not known yet */
	bool has_reported_denial;
	uint64_t found; /* how many tasks */
	uint64_t last_round; /* of snapshots */
};

/* Finds the target's tasks. It drains the ring. */
int live_attach_begin(struct live_attach *attach);

/* Removes the system-wide probes, and emits an event in each waiting task to time its wait. */
void live_attach_end(struct live_attach *attach);

/* Handles the records that only attaching brings; returns false for any other. */
bool live_attach_take(struct live_attach *attach, const struct record *record);

/* Does what is due. Returns the longest time until the next call. It may drain the ring buffer. */
uint64_t live_attach_run(struct live_attach *attach);
