/*
 * Under the mcount engine: what the kernel says of births, execs, signals and exits, by way of the
 * BPF programs or else of perf records. It gives a stream to every task, even one that calls
 * nothing.
 */
#pragma once

#include "user/record/engines/mcount/control_channel.h"

enum happening_kind {
	HAPPENED_BIRTH,
	HAPPENED_EXEC,
	HAPPENED_SIGNAL,
	HAPPENED_EXIT,
};

struct happening {
	uint64_t time;
	enum happening_kind kind;
	uint32_t task;
	uint32_t parent; /* of a birth */
	int number; /* a signal, or a wait status */
	bool is_thread, is_handled;
	char name[COMM_SIZE]; /* after an exec */
};

/* To be zeroed, but for the first member. */
struct task_events {
	struct control_channel *channel;
	VEC(struct happening) queue; /* in the order of time */
	struct table visible_ids; /* by the ids in the programs' records */
	struct table unconfirmed; /* by process: an exec that the runtime is expected to confirm */
};

/* Returns whether the notice is only a task event. */
bool task_events_take_notice(struct task_events *task_events, const struct task_notice *notice);
void task_events_take_record(struct task_events *task_events, const struct record *record);

/* Call this before the streams' announcements are taken, and after what was read has been. */
void task_events_run(struct task_events *task_events);
void task_events_free(struct task_events *task_events);
