/* Opens frames: works out from a stack's words which calls have begun, and how they nest. */
#pragma once

#include "user/record/frames/track.h"

/* A function that has called nothing yet, and the stack from its return address up. */
struct entry_observation {
	struct binary *binary;
	uint32_t function;
	uint64_t slot; /* where the return address is */
	const uint64_t *words;
	size_t word_count;
	bool loops; /* the same call may be seen like this again */
	bool provisional;
};

/* Opens its frame, and those of the callers that it implies. Returns false if it was open. */
bool calls_observe_entry(struct track *track, const struct entry_observation *entry, uint64_t time,
			 uint64_t sp);

/* Opens one frame, given its first four members. */
void calls_open(struct track *track, struct frame frame, enum entry_manner manner);

/* Opens the frame that a hook saw, given the low bits of its return address. */
void calls_enter(struct track *track, struct binary *binary, uint32_t function,
		 struct stack_observation *observation, uint16_t return_address);

/* For -finstrument-functions. The frame's `cfa` is sp + 1, which no real call can have. */
void calls_open_inside(struct track *track, struct binary *binary, uint32_t function, uint64_t sp);

static inline bool same_call(const struct frame *a, const struct frame *b)
{
	return a->cfa == b->cfa && a->binary == b->binary && a->function == b->function;
}

/* For an entry that a hook reports at an open frame's `cfa`: false if that frame has ended. */
static inline bool calls_is_tail_call(const struct frame *open, const struct frame *entered)
{
	return open->return_address == entered->return_address && frame_plan(open)->tail_calls &&
	       (frame_plan(entered)->reentered || !same_call(open - open->tail_callers, entered));
}
