/*
 * How long a task has been blocked and queued so far. It reads the task's events on its own, so
 * that waits count whatever the filters do with them.
 *
 * Where switches may be missing, the time is unknown: from the last switch before a mark of loss to
 * the first event behind it, and from when the overhead budget dropped the waits.
 * Waits that were only added up are taken to be spread evenly from the first to the last.
 */
#pragma once

#include "user/model/waits/wait_coverage.h"
#include "user/store/event_values/short_waits.h"

/* Off-CPU time, in the terms of event_clock(). */
struct off_cpu {
	uint64_t blocked, queued, unknown;
};

static inline void off_cpu_add(struct off_cpu *sum, struct off_cpu more)
{
	sum->blocked += more.blocked;
	sum->queued += more.queued;
	sum->unknown += more.unknown;
}

static inline uint64_t time_on_cpu(uint64_t total, struct off_cpu off)
{
	return total - off.blocked - off.queued - off.unknown;
}

struct wait_clock;

/* For readings from `time` on. Each wait that the clock passes is added to `coverage`. */
struct wait_clock *wait_clock_begin(const struct trace *trace, uint32_t task,
				    struct wait_coverage *coverage, uint64_t time);
void wait_clock_end(struct wait_clock *clock);

/* Times are those of events, within the trace's range, and must not run backwards. */
struct off_cpu wait_clock_read(struct wait_clock *clock, uint64_t time);

/* How much of the last reading's blocked and queued time is that of short waits' totals. */
uint64_t wait_clock_short_time(const struct wait_clock *clock);

/* Splits a call's duration, given the reading at its entry. The parts never exceed the whole. */
struct off_cpu wait_clock_since(struct wait_clock *clock, struct off_cpu entry, uint64_t time,
				uint64_t duration);

/* What goes on at the time last read, or else comes next, if it is of that kind; or NULL. */
const struct wait *wait_clock_wait(const struct wait_clock *clock);
const struct short_waits *wait_clock_short_waits(const struct wait_clock *clock);
