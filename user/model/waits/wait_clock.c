#include "user/model/waits/wait_clock.h"

#include <sys/param.h>

#include "user/base/progress.h"
#include "user/model/filter/net_clock.h"
#include "user/model/lookup/budget_drops.h"
#include "user/store/task_reader.h"

#define BATCH 128

struct wait_clock {
	const struct trace *trace;
	struct wait_coverage *coverage;
	struct task_reader *reader;
	struct net_clock net;
	struct event last; /* the last event that was read */
	bool is_spent; /* that event has been dealt with */
	uint64_t dropped; /* when the overhead budget dropped the waits */

	/* The present or next span in which the task is not known to run. */
	uint64_t start, end;
	struct off_cpu before, length;
	struct wait wait;
	struct short_waits short_waits;
	uint64_t short_before, short_reading;
	bool has_span, has_wait, has_short_waits;
};

/* Reads up to `room` events and keeps the last. A batch of several never holds a switch. */
static bool read_some(struct wait_clock *clock, size_t room)
{
	struct event events[BATCH];
	size_t count = task_reader_fill(clock->reader, events, room);

	for (size_t i = 0; i < count && clock->trace->net; i++)
		net_clock_apply(&clock->net, &events[i]);
	if (count)
		clock->last = events[count - 1];
	clock->is_spent = !count;
	return count;
}

static bool is_at_loss(const struct wait_clock *clock)
{
	return reader_marks_loss(clock->trace->reader, &clock->last);
}

static void set_unknown(struct wait_clock *clock, uint64_t start, uint64_t end)
{
	clock->start = start;
	clock->end = end;
	clock->length = (struct off_cpu){ .unknown = end - start };
	clock->has_span = true;
}

/* The task may still be off its CPU at the mark, so time is unknown until its next event. */
static void read_loss(struct wait_clock *clock, uint64_t start)
{
	while (read_some(clock, 1) &&
	       (is_at_loss(clock) || task_reader_has_repaired(clock->reader) ||
		!event_ends_wait(&clock->last)))
		continue;
	set_unknown(clock, start, clock->last.time);
}

/* Reads one wait, with the same ends as task_stream.c gives it. */
static void read_wait(struct wait_clock *clock)
{
	const struct trace *trace = clock->trace;
	uint64_t start = event_clock(&clock->last, trace->net), length;

	wait_begin(&clock->wait, trace, &clock->last);
	while (read_some(clock, 1) && !event_ends_wait(&clock->last) && !is_at_loss(clock))
		continue;
	if (is_at_loss(clock)) {
		read_loss(clock, clock->wait.start);
		return;
	}
	if (clock->is_spent && clock->last.kind == EVENT_SWITCH_OUT)
		return;
	clock->is_spent |= clock->last.kind == EVENT_SWITCH_IN;
	wait_finish(&clock->wait, trace->catalog, &clock->last);
	wait_coverage_add(clock->coverage, &clock->wait);
	length = event_clock(&clock->last, trace->net) - start;
	clock->start = clock->wait.start;
	clock->end = clock->wait.end;
	clock->length = (struct off_cpu){ .queued = MIN(wait_queued(&clock->wait), length) };
	clock->length.blocked = length - clock->length.queued;
	clock->has_span = clock->has_wait = true;
}

static void read_short_waits(struct wait_clock *clock)
{
	struct short_waits whole = short_waits_get(&clock->last), *waits = &clock->short_waits;

	*waits = short_waits_within(&whole, clock->end, UINT64_MAX);
	waits->cpu = whole.cpu;
	clock->start = waits->start;
	clock->end = waits->end;
	clock->length = (struct off_cpu){ waits->blocked, waits->queued };
	clock->is_spent = clock->has_span = clock->has_short_waits = true;
}

static bool find_switch_or_loss(struct wait_clock *clock)
{
	while (clock->is_spent || !(event_is_switch(&clock->last) ||
				    event_is_short_waits(&clock->last) || is_at_loss(clock)))
		if (!read_some(clock, BATCH))
			return false;
	return true;
}

static void read_span(struct wait_clock *clock)
{
	bool is_found = find_switch_or_loss(clock);

	if (is_found && is_at_loss(clock)) {
		read_loss(clock, clock->end);
	} else if (is_found && event_is_short_waits(&clock->last)) {
		read_short_waits(clock);
	} else if (is_found && clock->last.kind == EVENT_SWITCH_IN) { /* of a wait with no start */
		clock->is_spent = true;
		set_unknown(clock, clock->end, clock->last.time);
	} else if (is_found && clock->last.time <= clock->dropped) {
		read_wait(clock);
	} else if (clock->dropped != UINT64_MAX) {
		set_unknown(clock, MAX(clock->end, clock->dropped), UINT64_MAX);
	}
}

static void next_span(struct wait_clock *clock)
{
	off_cpu_add(&clock->before, clock->length);
	if (clock->has_short_waits)
		clock->short_before += clock->length.blocked + clock->length.queued;
	clock->has_span = clock->has_wait = clock->has_short_waits = false;
	progress_mute(true);
	if (clock->end != UINT64_MAX)
		read_span(clock);
	progress_mute(false);
}

struct wait_clock *wait_clock_begin(const struct trace *trace, uint32_t task,
				    struct wait_coverage *coverage, uint64_t time)
{
	struct wait_clock *clock = allocate(struct wait_clock);

	clock->trace = trace;
	clock->coverage = coverage;
	clock->reader = reader_begin_task(trace->reader, task);
	clock->dropped = dropped_waits_time(trace->catalog);
	clock->end = reader_task_start(trace->reader, task);
	task_reader_seek(clock->reader, time);
	next_span(clock);
	return clock;
}

void wait_clock_end(struct wait_clock *clock)
{
	if (clock)
		task_reader_end(clock->reader);
	free(clock);
}

/* A time lies inside a whole wait only if it is a limit of the time range. */
struct off_cpu wait_clock_read(struct wait_clock *clock, uint64_t time)
{
	struct off_cpu reading;

	while (clock->has_span && clock->end <= time)
		next_span(clock);
	reading = clock->before;
	clock->short_reading = clock->short_before;
	if (clock->has_short_waits) {
		struct short_waits part = short_waits_within(&clock->short_waits, 0, time);

		off_cpu_add(&reading, (struct off_cpu){ part.blocked, part.queued });
		clock->short_reading += part.blocked + part.queued;
	} else if (clock->has_span && time > clock->start) {
		reading.blocked += MIN(time - clock->start, clock->length.blocked);
		reading.queued += MIN(time - MIN(time, clock->wait.woken), clock->length.queued);
		reading.unknown += MIN(time - clock->start, clock->length.unknown);
	}
	return reading;
}

uint64_t wait_clock_short_time(const struct wait_clock *clock)
{
	return clock->short_reading;
}

struct off_cpu wait_clock_since(struct wait_clock *clock, struct off_cpu entry, uint64_t time,
				uint64_t duration)
{
	struct off_cpu off = wait_clock_read(clock, time);

	off.queued = MIN(off.queued - entry.queued, duration);
	off.blocked = MIN(off.blocked - entry.blocked, duration - off.queued);
	off.unknown = MIN(off.unknown - entry.unknown, duration - off.queued - off.blocked);
	clock->coverage->lacks_switches |= off.unknown > 0;
	return off;
}

const struct wait *wait_clock_wait(const struct wait_clock *clock)
{
	return clock->has_wait ? &clock->wait : NULL;
}

const struct short_waits *wait_clock_short_waits(const struct wait_clock *clock)
{
	return clock->has_short_waits ? &clock->short_waits : NULL;
}
