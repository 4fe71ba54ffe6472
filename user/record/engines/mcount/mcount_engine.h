/* Patches, whose hooks in a runtime inside the program write to shared memory. */
#pragma once

#include "user/record/engines/engine.h"
#include "user/record/engines/mcount/bpf_events.h"
#include "user/record/engines/mcount/heartbeat.h"
#include "user/record/sources/scheduler/perf_tasks.h"

/* For a program that uktrace launches. */
extern const struct engine_type mcount_engine;

/* The rest is for the engine that attaches, which builds on this one. */
struct mcount {
	struct recorder *recorder;
	struct task_registry registry;
	struct control_channel channel;
	struct perf_tasks perf;
	struct bpf_events bpf_events;
	struct task_events task_events;
	struct heartbeat heartbeat;
	index_vec announced;
	uint64_t sleep_time, checked;
	uint32_t checks_without_room; /* since a block was last free */
};

/* Starts what serves any task. */
int mcount_begin(struct mcount *mcount);

/* Call this once the first tasks are followed: says in the catalog what will be unknown. */
void mcount_note_sources(struct mcount *mcount);

/* Takes what has been written, but answers no request. Returns how many records that was. */
size_t mcount_take_all(struct mcount *mcount);
void mcount_take_all_before(struct mcount *mcount, uint64_t end);

/* Ends the tasks, as registry_free() does, and reports what was lost. */
void mcount_finish(struct mcount *mcount, bool all_exited, uint64_t end);

void mcount_end_events(struct task *task);
