/* One task's records from the mcount runtime, in the order of time with the kernel's notices. */
#pragma once

#include "user/record/engines/mcount/cycles.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/tasks/tasks.h"

/* If stream_drain() has work for more turns than read the whole pool, it is being fed forgeries. */
#define BLOCKS_A_TURN 64
#define MOST_TURNS (MOST_BLOCKS / BLOCKS_A_TURN)

/* To lose more records at one place would take days, and sums of such counts must not overflow. */
#define MOST_LOST (1ULL << 40)

/* What the catalog's function of the same number is to the recorder. */
struct callee {
	struct binary *binary; /* NULL if no hook reports it */
	uint32_t function;
	bool plain; /* entering it is no more than a push */
};

/* What all streams share. */
struct decoder {
	struct tasks *tasks;
	struct pool pool;
	struct cycles cycles;
	VEC(struct callee) callees;
	struct python *python; /* NULL unless Python is traced */

	/* Called at a task's HOOK_FORK. */
	void (*on_fork)(struct decoder *decoder, struct task *task, uint64_t number,
			bool same_stack);
};

struct stream {
	struct task *task;
	uint32_t block, at; /* the next record */
	notice_vec
		notices; /* those from `next_notice` on are still to be placed among the records */
	size_t next_notice;
	uint64_t signal_stack, signal_stack_size;
	uint64_t stuck_since; /* at a record that was begun but not finished */
	uint64_t unlinked_since; /* at the end of a block that leads to no other */
	bool spoilt; /* such a record was passed over, and may yet be written */
	index_vec spoilt_blocks;
	enum exec_outlook exec; /* if that is its last record */
	bool lacks_runtime; /* its last exec was of a program that has not greeted */
	bool runs_unseen; /* by perf events, so it ends when it was last seen alive */
	bool may_have_lost_patches, has_lost_patches; /* the second has been marked */
	bool has_written; /* it has had a block */
	bool is_verified; /* it was found to have the shared memory mapped */
	uint64_t back_by; /* when a record was first seen while it seemed to be away, or 0 */
	bool is_away; /* from its processor, as far as its notices have been placed */
	bool exited; /* it will write no more */
	uint64_t start; /* of its events */
	uint64_t execed; /* when the BPF programs last saw that, or 0 */
	uint64_t greeted; /* when the runtime last started in it, or 0 */
	uint64_t gone_since; /* when its id was first found to be free, or 0 */
	uint64_t exit_time; /* 0 if unknown */
	int status; /* as lifecycle_end() takes it */
};

/* Gives the stream a task's first block. */
void stream_begin(struct decoder *decoder, struct stream *stream, uint32_t block);

/* Marks records that are missing, and ends the frames that may have returned in them. */
void stream_note_loss(struct decoder *decoder, struct stream *stream, struct record_loss loss);

/* Copies a notice, to be placed among the records. */
void stream_notify(struct stream *stream, const struct task_notice *notice);

/* Deals with records and notices from before `cutoff`, but not with too many. Returns how many. */
size_t stream_drain(struct decoder *decoder, struct stream *stream, uint64_t cutoff);

/* For a task that has exited or execed: deals with all its records, and frees its blocks. */
void stream_exhaust(struct decoder *decoder, struct stream *stream, uint64_t cutoff);
