/* One task's records from the runtime, in the order of time with its side-band events. */
#pragma once

#include "user/record/engines/mcount/hook_records.h"
#include "user/record/sources/scheduler/kernel_activity.h"

/* Only forged records can keep stream_drain() busy for more turns than the whole pool takes. */
#define BLOCKS_A_TURN 64
#define MOST_TURNS (MOST_BLOCKS / BLOCKS_A_TURN)

struct stream {
	struct task *task;
	uint32_t block, at; /* the next record */
	side_queue queue; /* of what is still to be placed among the records */
	uint64_t stuck_since; /* at a record that was begun but not finished */
	uint64_t unlinked_since; /* at the end of a block that leads to no other */
	bool has_hole; /* such a record was skipped, and may yet be written */
	index_vec blocks_with_holes;
	struct task_activity activity;
	bool lacks_runtime; /* its last exec was of a program that has sent no hello */
	bool runs_unseen; /* by perf events, so it ends when it was last seen alive */
	bool may_have_lost_patches;
	bool has_written; /* it has had a block */
	bool is_attached; /* its first frames were found on its stack */
	bool is_verified; /* it was found to have the shared memory mapped */
	uint64_t back_by; /* when a record was first seen while it seemed to be away, or 0 */
	bool is_away; /* from its processor, as far as its events have been placed */
	bool exited; /* it will write no more */
	uint64_t start; /* of its events */
	uint64_t exec_time; /* when the BPF programs last saw it exec, or 0 */
	uint64_t program_time; /* when it last began a program that has sent no hello, or 0 */
	uint64_t hello_time; /* when the runtime last started in it, or 0 */
	uint64_t gone_since; /* when its id was first found to be free, or 0 */
	uint64_t exit_time; /* 0 if unknown */
	int status; /* as lifecycle_exit() takes it */
};

/* Gives the stream a task's first block. */
void stream_begin(struct decoder *decoder, struct stream *stream, uint32_t block);

/* Copies an event, to be placed among the records. */
void stream_push(struct stream *stream, const struct side_event *side);

/* Takes records and events from before `cutoff`, but not too many. Returns how many records. */
size_t stream_drain(struct decoder *decoder, struct stream *stream, uint64_t cutoff);

/* Whether a full block is waiting. */
bool stream_is_behind(const struct decoder *decoder, const struct stream *stream);

/* For a task that has exited or execed: takes all its records, and frees its blocks. */
void stream_exhaust(struct decoder *decoder, struct stream *stream, uint64_t cutoff);
