#include "user/model/waits/task_intervals.h"

#include "user/model/filter/net_clock.h"
#include "user/store/task_reader.h"

#define BATCH 128

struct intervals {
	const struct trace *trace;
	uint32_t process;
	struct task_reader *reader;
	struct net_clock clock;
	struct event events[BATCH];
	size_t count, next; /* the next event ends the interval */
	VEC(struct open_call) calls;
	struct interval interval;
};

/* Whether an event leaves a wait going on. It is alone in its batch. A new name applies at once. */
static bool falls_into_wait(struct intervals *intervals, const struct event *event)
{
	if (intervals->interval.kind != INTERVAL_WAITING || event_ends_wait(event) ||
	    reader_marks_loss(intervals->trace->reader, event))
		return false;
	if (event->kind == EVENT_TASK_NAME)
		intervals->interval.position.task_name =
			intervals->trace->catalog->texts.items[event->value];
	return true;
}

/* Sets the interval's end from the next event. */
static void look_ahead(struct intervals *intervals)
{
	struct interval *interval = &intervals->interval;
	uint64_t charged = intervals->clock.charged;
	struct event *event;

	while (intervals->next >= intervals->count) {
		intervals->count = task_reader_fill(intervals->reader, intervals->events, BATCH);
		intervals->next = intervals->count && falls_into_wait(intervals, intervals->events);
		if (!intervals->count)
			break;
	}
	if (!intervals->count) {
		interval->end = interval->wait.woken = interval->wait.end = UINT64_MAX;
		interval->kind =
			interval->kind == INTERVAL_WAITING ? INTERVAL_WAITING : INTERVAL_AFTER_END;
		return;
	}
	event = &intervals->events[intervals->next];
	net_clock_apply(&intervals->clock, event);
	interval->end = event->time;
	interval->overhead = event->overhead - charged;
	if (interval->kind == INTERVAL_WAITING)
		wait_finish(&interval->wait, intervals->trace->catalog, event);
}

struct intervals *intervals_begin(const struct trace *trace, uint32_t task, uint64_t time)
{
	struct intervals *intervals = allocate(struct intervals);
	const struct catalog *catalog = trace->catalog;

	intervals->trace = trace;
	intervals->process = catalog->tasks.items[task].process;
	intervals->reader = reader_begin_task(trace->reader, task);
	intervals->interval.position.task_name =
		catalog->texts.items[catalog->tasks.items[task].name];
	task_reader_seek(intervals->reader, time);
	look_ahead(intervals);
	return intervals;
}

void intervals_end(struct intervals *intervals)
{
	task_reader_end(intervals->reader);
	vec_free(&intervals->calls);
	free(intervals);
}

static void take(struct intervals *intervals, const struct event *event)
{
	struct interval *interval = &intervals->interval;

	interval->start = event->time;
	interval->kind = event->kind == EVENT_SWITCH_OUT ? INTERVAL_WAITING : INTERVAL_RUNNING;
	if (event->kind == EVENT_ENTRY)
		vec_push(&intervals->calls, { event->time, event->function });
	else if (event->kind == EVENT_EXIT)
		intervals->calls.count--;
	else if (event->kind == EVENT_SWITCH_OUT)
		wait_begin(&interval->wait, intervals->trace, event);
	else if (event->kind == EVENT_TASK_NAME)
		interval->position.task_name = intervals->trace->catalog->texts.items[event->value];
	else if (event->kind == EVENT_TASK_EXIT)
		interval->position.exit_time = event->time;
	interval->wait.process = intervals->process;
}

const struct interval *intervals_next(struct intervals *intervals)
{
	if (intervals->count) {
		take(intervals, &intervals->events[intervals->next++]);
		look_ahead(intervals);
	}
	intervals->interval.position.calls = intervals->calls.items;
	intervals->interval.position.depth = intervals->calls.count;
	return &intervals->interval;
}

const struct interval *intervals_at(struct intervals *intervals, uint64_t time)
{
	while (intervals->count && intervals->interval.end <= time)
		intervals_next(intervals);
	return &intervals->interval;
}
