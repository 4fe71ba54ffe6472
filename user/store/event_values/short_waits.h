/*
 * The values of an instant event of TOPIC_SHORT_WAITS: the totals of waits that the overhead budget
 * did not record one by one. The event comes at their end. No entry, exit or switch of the task
 * lies among them, so they all belong to the call that is open.
 */
#pragma once

#include "user/store/values.h"

struct short_waits {
	uint64_t count;
	uint64_t sleeps; /* the others were pre-emptions */
	uint64_t blocked, queued; /* together at most the span; for the rest of it the task ran */
	uint64_t start, end; /* the first switch out, and the last switch in */
	uint32_t cpu; /* that the task got then */
};

static inline bool event_is_short_waits(const struct event *event)
{
	return event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_SHORT_WAITS;
}

/* The event's time is to be the end. */
const uint8_t *short_waits_put(struct value_builder *builder, const struct short_waits *waits);

/* Whatever the values are, the span ends at the event's time, and the totals fit into it. */
struct short_waits short_waits_get(const struct event *event);

/* The part of the totals between two times, if they are spread evenly over their span. */
struct short_waits short_waits_within(const struct short_waits *waits, uint64_t from, uint64_t to);
