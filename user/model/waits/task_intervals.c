#include "user/model/waits/task_intervals.h"

#include "user/model/filter/net_clock.h"
#include "user/store/task_reader.h"

#define BATCH 128

struct stretches {
	const struct catalog *catalog;
	const struct reader *file;
	uint32_t process;
	struct task_reader *reader;
	struct net_clock clock;
	struct event events[BATCH];
	size_t count, next; /* the next event ends the stretch */
	VEC(struct open_call) calls;
	struct stretch stretch;
};

/* Such an event comes alone. A new name holds from the start of the wait. */
static bool falls_into_wait(struct stretches *stretches, const struct event *event)
{
	if (stretches->stretch.kind != STRETCH_WAITING || event_ends_wait(event) ||
	    reader_marks_loss(stretches->file, event))
		return false;
	if (event->kind == EVENT_TASK_NAME)
		stretches->stretch.position.task_name =
			stretches->catalog->texts.items[event->value];
	return true;
}

/* Makes the stretch last until the next event. */
static void look_ahead(struct stretches *stretches)
{
	struct stretch *stretch = &stretches->stretch;
	uint64_t charged = stretches->clock.charged;
	struct event *event;

	while (stretches->next >= stretches->count) {
		stretches->count = task_reader_fill(stretches->reader, stretches->events, BATCH);
		stretches->next = stretches->count && falls_into_wait(stretches, stretches->events);
		if (!stretches->count)
			break;
	}
	if (!stretches->count) {
		stretch->end = stretch->wait.woken = stretch->wait.end = UINT64_MAX;
		stretch->kind = stretch->kind == STRETCH_WAITING ? STRETCH_WAITING : STRETCH_GONE;
		return;
	}
	event = &stretches->events[stretches->next];
	net_clock_apply(&stretches->clock, event);
	stretch->end = event->time;
	stretch->overhead = event->overhead - charged;
	if (stretch->kind == STRETCH_WAITING)
		wait_finish(&stretch->wait, stretches->catalog, event);
}

struct stretches *stretches_begin(const struct trace *trace, uint32_t task, uint64_t time)
{
	struct stretches *stretches = allocate(struct stretches);
	const struct catalog *catalog = trace->catalog;

	stretches->catalog = catalog;
	stretches->file = trace->reader;
	stretches->process = catalog->tasks.items[task].process;
	stretches->reader = reader_begin_task(trace->reader, task);
	stretches->stretch.position.task_name =
		catalog->texts.items[catalog->tasks.items[task].name];
	task_reader_seek(stretches->reader, time);
	look_ahead(stretches);
	return stretches;
}

void stretches_end(struct stretches *stretches)
{
	task_reader_end(stretches->reader);
	vec_free(&stretches->calls);
	free(stretches);
}

static void take(struct stretches *stretches, const struct event *event)
{
	struct stretch *stretch = &stretches->stretch;

	stretch->start = event->time;
	stretch->kind = event->kind == EVENT_SWITCH_OUT ? STRETCH_WAITING : STRETCH_RUNNING;
	if (event->kind == EVENT_ENTRY)
		vec_push(&stretches->calls, { event->time, event->function });
	else if (event->kind == EVENT_EXIT)
		stretches->calls.count--;
	else if (event->kind == EVENT_SWITCH_OUT)
		wait_begin(&stretch->wait, stretches->catalog, event, event->manner);
	else if (event->kind == EVENT_TASK_NAME)
		stretch->position.task_name = stretches->catalog->texts.items[event->value];
	else if (event->kind == EVENT_TASK_EXIT)
		stretch->position.exit_time = event->time;
	stretch->wait.process = stretches->process;
}

const struct stretch *stretches_next(struct stretches *stretches)
{
	if (stretches->count) {
		take(stretches, &stretches->events[stretches->next++]);
		look_ahead(stretches);
	}
	stretches->stretch.position.calls = stretches->calls.items;
	stretches->stretch.position.depth = stretches->calls.count;
	return &stretches->stretch;
}

const struct stretch *stretches_at(struct stretches *stretches, uint64_t time)
{
	while (stretches->count && stretches->stretch.end <= time)
		stretches_next(stretches);
	return &stretches->stretch;
}
