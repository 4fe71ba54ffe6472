#include "user/record/frames/postponed.h"

#include "user/base/clock.h"
#include "user/base/text.h"

#define LONGEST_SWITCH MILLISECOND

/* It replaces the track's sink only while it has events, so it costs nothing otherwise. */
struct postponed {
	struct track *track;
	struct event_sink sink;
	event_vec events;
	uint32_t function; /* whose entry the instant events wait for, by catalog number */
	uint64_t first_call; /* the time of the first entry or exit since they began to; or 0 */
};

static void flush(struct postponed *postponed)
{
	vec_each(event, &postponed->events) {
		postponed->sink.put(postponed->sink.context, event);
		event_free_values(event);
	}
	if (postponed->events.count)
		postponed->track->sink = postponed->sink;
	postponed->events.count = 0;
}

static void pass(struct postponed *postponed, const struct event *event)
{
	postponed->sink.put(postponed->sink.context, event);
}

static void put_behind_switch(struct postponed *postponed, struct event event)
{
	const struct event *leaving = postponed->events.items;

	if (event.kind == EVENT_INSTANT && event.time - leaving->time < LONGEST_SWITCH) {
		event.time = leaving->time;
		event.overhead = leaving->overhead;
	} else {
		flush(postponed);
	}
	pass(postponed, &event);
}

/* An exit is emitted while its frame is still the innermost. */
static bool leads_into(const struct postponed *postponed, const struct event *event)
{
	const struct stack *stack = postponed->track->stack;

	if (event->kind == EVENT_ENTRY)
		return event->function == postponed->function;
	return stack->frames.count > 1 &&
	       stack->frames.items[stack->frames.count - 2].shown == postponed->function;
}

/* Whether an event may come while the task is still in a probe's trap. */
static bool is_interruption(const struct postponed *postponed, const struct event *event)
{
	const struct catalog *catalog = postponed->track->space->catalog;
	const struct catalog_function *function;

	if (!event_is_frame(event))
		return event->kind == EVENT_TOPIC_INSTANT || event->kind == EVENT_SWITCH_IN ||
		       (event->kind == EVENT_SWITCH_OUT && event->manner == SWITCH_PREEMPTED);
	function = &catalog->functions.items[event->function];
	return function->in_kernel && !text_starts_with(function->symbol, "sys_");
}

/* One probe may report several exits and entries, all with one time. */
static void put_behind_instants(struct postponed *postponed, const struct event *event)
{
	bool interrupts = is_interruption(postponed, event);
	bool is_call =
		!interrupts && event_is_frame(event) && !postponed->track->kernel_frames.count;

	if ((!is_call && !interrupts) ||
	    (postponed->first_call && event->time > postponed->first_call))
		flush(postponed);
	vec_each(instant, &postponed->events) {
		instant->time = event->time;
		instant->overhead = event->overhead;
	}
	pass(postponed, event);
	if (is_call)
		postponed->first_call = event->time;
	if (is_call && leads_into(postponed, event))
		flush(postponed);
}

static void put(void *context, const struct event *event)
{
	struct postponed *postponed = context;

	if (!postponed->events.count)
		pass(postponed, event);
	else if (postponed->events.items[0].kind == EVENT_SWITCH_OUT)
		put_behind_switch(postponed, *event);
	else
		put_behind_instants(postponed, event);
}

static void postpone(struct track *track, struct event event, uint32_t function)
{
	struct postponed *postponed = track->postponed =
		track->postponed ?: allocate(struct postponed);

	track_flush_import(track);
	if (postponed->function != function || postponed->first_call || function == NO_FUNCTION)
		flush(postponed);
	if (!postponed->events.count) {
		*postponed = (struct postponed){ track, track->sink, postponed->events, function };
		track->sink = (struct event_sink){ put, postponed };
	}
	event.time = track->kernel_time = track->time;
	event.overhead = track->kernel_overhead = track->overhead;
	event_keep_values(&event);
	vec_push(&postponed->events, event);
}

/* The traced function that an address is in, unless its frame is known to be the innermost. */
static uint32_t unseen_function(const struct track *track, uint64_t ip)
{
	const struct binary *binary = space_code_at(track->space, &ip);
	const struct frame *top = track_top(track);
	uint32_t index =
		binary && binary->plan ? module_function_at(binary->module, ip) : NO_FUNCTION;
	bool is_at_start;

	if (index == NO_FUNCTION)
		return NO_FUNCTION;
	index = binary->plan->functions[index].owner;
	is_at_start = ip == binary->module->functions.items[index].address;
	if (binary->plan->functions[index].entry == ENTRY_NONE ||
	    (top && top->binary == binary && top->function == index &&
	     (!is_at_start || binary->plan->functions[index].entry == ENTRY_AT_CALLERS)))
		return NO_FUNCTION;
	return binary->first_function + index;
}

void postponed_emit(struct track *track, const struct input *input)
{
	const struct event_spec *spec = &track->space->selection->events;
	uint32_t function = input->event.kind == EVENT_INSTANT && input->origin.is_own_code ?
				    unseen_function(track, input->ip) :
				    NO_FUNCTION;

	if (function != NO_FUNCTION ||
	    (input->event.kind == EVENT_SWITCH_OUT && spec->tracepoints.count))
		postpone(track, input->event, function);
	else
		track_emit(track, input->event);
}

void postponed_release(struct track *track, uint64_t time)
{
	struct postponed *postponed = track->postponed;

	if (postponed && postponed->events.count && postponed->events.items[0].time < time)
		flush(postponed);
}

void postponed_free(struct track *track)
{
	postponed_release(track, UINT64_MAX);
	if (track->postponed)
		vec_free(&track->postponed->events);
	free(track->postponed);
	track->postponed = NULL;
}
