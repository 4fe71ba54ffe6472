/*
 * What the kernel says of forks, execs, signals and exits, by way of the BPF programs or else of
 * perf records. It gives a stream to every task, even one that calls nothing.
 */
#pragma once

#include "bpf/abi.h"
#include "user/record/engines/mcount/control_channel.h"
#include "user/record/tasks/side_event.h"

/* To be zeroed, but for the first member. */
struct task_events {
	struct control_channel *channel;
	side_queue queue;
	struct table visible_ids; /* by the ids in the programs' records */
	struct table unconfirmed; /* by process: an exec that the runtime is expected to confirm */
};

/* Takes what perf says, and passes on to the streams what belongs among a task's calls. */
void task_events_take_perf(struct task_events *task_events, struct side_event side);
void task_events_take_record(struct task_events *task_events, const struct record *record);

/* Call this when the kernel's records have been read, and before new blocks are taken. */
void task_events_run(struct task_events *task_events);
void task_events_free(struct task_events *task_events);
