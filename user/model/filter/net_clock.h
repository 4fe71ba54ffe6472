/* A task's time without the time that its probes took. */
#pragma once

#include "user/base/clock.h"
#include "user/store/event.h"

/*
 * The overhead is an estimate, and may exceed the time between two events. The excess is charged
 * to the events that follow, but only this much of it: what a million calls were overcharged must
 * not be taken out of a later sleep.
 */
#define NET_CLOCK_DEBT_LIMIT (50 * MICROSECOND)

/* Zeroed before a task's first event. */
struct net_clock {
	uint64_t time, estimate, charged, debt;
};

/* Lowers the overhead of a task's next event, so that time minus overhead never runs backwards. */
static inline void net_clock_apply(struct net_clock *clock, struct event *event)
{
	uint64_t owed = clock->debt + (event->overhead - clock->estimate);
	uint64_t passed = event->time - clock->time;
	uint64_t paid = owed < passed ? owed : passed;

	clock->time = event->time;
	clock->estimate = event->overhead;
	clock->debt = owed - paid < NET_CLOCK_DEBT_LIMIT ? owed - paid : NET_CLOCK_DEBT_LIMIT;
	clock->charged += paid;
	event->overhead = clock->charged;
}

/* The time that durations are computed from. With `net`, net_clock_apply() must have run. */
static inline uint64_t event_clock(const struct event *event, bool net)
{
	return net ? event->time - event->overhead : event->time;
}
