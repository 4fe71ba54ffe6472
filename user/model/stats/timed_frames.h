/* A task's open frames, with what the views that add up times need to know of each. */
#pragma once

#include "user/model/filter/net_clock.h"

struct timed_frame {
	uint64_t start, in_callees;
	uint32_t owner; /* whatever the user of the stack adds the frame's times to */
	uint8_t manner;
	bool hidden;
};

typedef VEC(struct timed_frame) timed_stack;

static inline struct timed_frame *frames_enter(timed_stack *stack, const struct event *entry,
					       bool net)
{
	struct timed_frame *frame;

	vec_reserve(stack, stack->count + 1);
	frame = &stack->items[stack->count++];
	frame->start = event_clock(entry, net);
	frame->in_callees = 0;
	frame->manner = entry->manner;
	frame->hidden = entry->hidden;
	return frame;
}

/* Gives the frame that ends, valid until the next entry, and how long it lasted. */
static inline const struct timed_frame *frames_leave(timed_stack *stack, const struct event *exit,
						     bool net, uint64_t *total)
{
	const struct timed_frame *frame = &stack->items[--stack->count];

	*total = event_clock(exit, net) - frame->start;
	if (stack->count)
		vec_last(stack)->in_callees += *total;
	return frame;
}

/* Whether it began and ended with tracing off. */
static inline bool frame_is_unshown(const struct timed_frame *frame, const struct event *exit)
{
	return frame->manner == ENTRY_UNSHOWN && exit->manner == EXIT_UNSHOWN;
}

static inline bool frame_is_call(const struct timed_frame *frame)
{
	return frame->manner == ENTRY_CALLED || frame->manner == ENTRY_UNSHOWN;
}
