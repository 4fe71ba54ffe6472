/* What the mcount runtime's records say about a task's calls. */
#pragma once

#include "user/record/engines/mcount/stream.h"

#define RECORDS_A_BLOCK ((BLOCK_BYTES - BLOCK_HEADER) / sizeof(struct hook_record))

/* 0 until the record is complete. */
static inline uint64_t hook_record_what(const struct hook_record *record)
{
	return __atomic_load_n(&record->what, __ATOMIC_ACQUIRE);
}

/* `cause` should be an enum gap_cause. `address` is in the code concerned, or 0. */
void hook_records_mark_gap(struct decoder *decoder, struct stream *stream, uint64_t cause,
			   uint64_t address);

/* Call this when binaries have been added. */
void decoder_learn_functions(struct decoder *decoder);

/*
 * Deals with a stream's next record, which is stamped `time`, and with the simple ones that follow
 * it in its block and are from before `horizon`. Returns the first that is left.
 */
const struct hook_record *hook_records_take(struct decoder *decoder, struct stream *stream,
					    const struct hook_record *record, uint64_t time,
					    uint64_t horizon);
