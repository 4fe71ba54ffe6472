/* Turns the runtime's records into input for the rebuilder. */
#pragma once

#include "user/record/engines/mcount/decoder.h"

/* To lose more records at one place would take days, and sums of such counts must not overflow. */
#define MOST_LOST (1ULL << 40)

struct metered_call {
	uint64_t place, count;
	double cost;
	uint32_t number;
};

/* A task's open calls, as the overhead budget follows them. */
struct call_meter {
	VEC(struct metered_call) calls;
	double cost; /* of all its records so far, in nanoseconds */
	double unowned; /* the part of that which the next call or return is to be charged with */
};

/* The engine's own state for a task, as far as its records set that. */
struct hooked_task {
	struct task task;
	enum exec_outlook exec; /* if that is its last record */
	bool has_lost_patches; /* which has been marked */
	uint64_t step_value; /* for the next HOOK_STEP */
	uint64_t backtraces; /* how many it has asked for */
	struct python_message_parts python;
	struct call_meter meter;
};

static inline struct hooked_task *hooked_task(const struct task *task)
{
	return (struct hooked_task *)task;
}

/* `cause` should be an enum gap_cause. `address` is in the code concerned, or 0. */
void hook_records_mark_gap(struct decoder *decoder, struct task *task, uint64_t cause,
			   uint64_t address);

/* Marks records that are missing, and ends the frames that may have returned in them. */
void hook_records_mark_loss(struct decoder *decoder, struct task *task, struct record_loss loss);

/* Call this when binaries have been added. */
void decoder_learn_functions(struct decoder *decoder);

/*
 * Takes a task's next record, which is stamped `time`, and the simple ones that follow it up to the
 * `end` of its block and are from before `horizon`. Returns the first that is left.
 */
const struct hook_record *hook_records_take(struct decoder *decoder, struct task *task,
					    const struct hook_record *record,
					    const struct hook_record *end, uint64_t time,
					    uint64_t horizon);
