#include "user/model/wait_clock.h"

#include <sys/param.h>

#include "user/base/progress.h"
#include "user/model/net_clock.h"

#define BATCH 128

struct wait_clock {
	const struct trace *trace;
	struct wait_evidence *evidence;
	struct task_reader *reader;
	struct net_clock net;
	struct event last; /* that was read */
	struct time_off before; /* the wait */
	struct wait wait;
	struct time_off length; /* of the wait */
	bool has_wait;
};

/* Of a batch, which holds no switch, keeps only the last event. */
static bool read_some(struct wait_clock *clock, size_t room)
{
	struct event events[BATCH];
	size_t count = task_reader_fill(clock->reader, events, room);

	for (size_t i = 0; i < count && clock->trace->net; i++)
		net_clock_apply(&clock->net, &events[i]);
	if (count)
		clock->last = events[count - 1];
	return count;
}

/* As in a task stream, a wait lasts until the next event that is no aside. */
static bool read_wait(struct wait_clock *clock)
{
	const struct trace *trace = clock->trace;
	uint64_t start, length;

	while (clock->last.kind != EVENT_SWITCH_OUT)
		if (clock->last.time > trace->stop || !read_some(clock, BATCH))
			return false;
	start = event_clock(&clock->last, trace->net);
	wait_begin(&clock->wait, trace->catalog, &clock->last, clock->last.manner);
	do {
		if (!read_some(clock, 1))
			return false;
	} while (clock->last.kind == EVENT_ASIDE);
	wait_finish(&clock->wait, trace->catalog, &clock->last);
	wait_evidence_add(clock->evidence, &clock->wait);
	length = event_clock(&clock->last, trace->net) - start;
	clock->length.queued = MIN(wait_queued(&clock->wait), length);
	clock->length.blocked = length - clock->length.queued;
	return true;
}

static void next_wait(struct wait_clock *clock)
{
	time_off_add(&clock->before, clock->length);
	progress_mute(true);
	clock->has_wait = read_wait(clock);
	progress_mute(false);
}

struct wait_clock *wait_clock_begin(struct trace *trace, uint32_t task,
				    struct wait_evidence *evidence)
{
	struct wait_clock *clock = allocate(struct wait_clock);

	clock->trace = trace;
	clock->evidence = evidence;
	clock->reader = reader_begin_task(trace->reader, task);
	task_reader_seek(clock->reader, trace->start);
	next_wait(clock);
	return clock;
}

void wait_clock_end(struct wait_clock *clock)
{
	if (clock)
		task_reader_end(clock->reader);
	free(clock);
}

/* Only the limits of the time range fall inside a wait. */
struct time_off wait_clock_read(struct wait_clock *clock, uint64_t time)
{
	const struct wait *wait = &clock->wait;
	struct time_off reading;

	while (clock->has_wait && wait->end <= time)
		next_wait(clock);
	reading = clock->before;
	if (clock->has_wait && time > wait->start) {
		reading.blocked += MIN(time - wait->start, clock->length.blocked);
		reading.queued += MIN(time - MIN(time, wait->woken), clock->length.queued);
	}
	return reading;
}

struct time_off wait_clock_since(struct wait_clock *clock, struct time_off entry, uint64_t time,
				 uint64_t duration)
{
	struct time_off off = wait_clock_read(clock, time);

	off.queued = MIN(off.queued - entry.queued, duration);
	off.blocked = MIN(off.blocked - entry.blocked, duration - off.queued);
	return off;
}

const struct wait *wait_clock_wait(const struct wait_clock *clock)
{
	return clock->has_wait ? &clock->wait : NULL;
}
