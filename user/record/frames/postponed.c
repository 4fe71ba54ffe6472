#include "user/record/frames/postponed.h"

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/frames/track.h"

#define LONGEST_SWITCH MILLISECOND

/* It takes the place of the task's sink while it has events, so that other times cost nothing. */
struct postponed {
	struct task *task;
	struct event_sink sink;
	event_vec events;
	uint32_t function; /* that remarks wait to be in, by its number in the catalog */
	uint64_t first_call; /* the time of the first entry or exit since they began to; or 0 */
};

static void let_out(struct postponed *postponed)
{
	vec_each(event, &postponed->events) {
		postponed->sink.put(postponed->sink.context, event);
		event_free_values(event);
	}
	if (postponed->events.count)
		postponed->task->sink = postponed->sink;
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
		let_out(postponed);
	}
	pass(postponed, &event);
}

/* An exit is emitted while its frame is still the innermost. */
static bool leads_into(const struct postponed *postponed, const struct event *event)
{
	const struct stack *stack = postponed->task->stack;

	if (event->kind == EVENT_ENTRY)
		return event->function == postponed->function;
	return stack->frames.count > 1 &&
	       stack->frames.items[stack->frames.count - 2].shown == postponed->function;
}

/* What often happens to a task in a probe's trap, before it has gone on from there. */
static bool is_interruption(const struct postponed *postponed, const struct event *event)
{
	const struct catalog *catalog = postponed->task->process->binaries->catalog;
	const struct catalog_function *function;

	if (!event_is_frame(event))
		return event->kind == EVENT_TOPIC_INSTANT || event->kind == EVENT_SWITCH_IN ||
		       (event->kind == EVENT_SWITCH_OUT && event->manner == SWITCH_PREEMPTED);
	function = &catalog->functions.items[event->function];
	return function->in_kernel && !text_starts_with(function->symbol, "sys_");
}

/* One probe may report several exits and entries, all with one time. */
static void put_behind_remarks(struct postponed *postponed, const struct event *event)
{
	bool interrupts = is_interruption(postponed, event);
	bool is_call =
		!interrupts && event_is_frame(event) && !postponed->task->kernel_frames.count;

	if ((!is_call && !interrupts) ||
	    (postponed->first_call && event->time > postponed->first_call))
		let_out(postponed);
	vec_each(remark, &postponed->events) {
		remark->time = event->time;
		remark->overhead = event->overhead;
	}
	pass(postponed, event);
	if (is_call)
		postponed->first_call = event->time;
	if (is_call && leads_into(postponed, event))
		let_out(postponed);
}

static void put(void *context, const struct event *event)
{
	struct postponed *postponed = context;

	if (!postponed->events.count)
		pass(postponed, event);
	else if (postponed->events.items[0].kind == EVENT_SWITCH_OUT)
		put_behind_switch(postponed, *event);
	else
		put_behind_remarks(postponed, event);
}

static void hold(struct task *task, struct event event, uint32_t function)
{
	struct postponed *postponed = task->postponed =
		task->postponed ?: allocate(struct postponed);

	task_release_held(task);
	if (postponed->function != function || postponed->first_call || function == NO_FUNCTION)
		let_out(postponed);
	if (!postponed->events.count) {
		*postponed = (struct postponed){ task, task->sink, postponed->events, function };
		task->sink = (struct event_sink){ put, postponed };
	}
	event.time = task->kernel_time = task->time;
	event.overhead = task->kernel_overhead = task->overhead;
	event_keep_values(&event);
	vec_push(&postponed->events, event);
}

/* The traced function that an address is in, unless its frame is known to be the innermost. */
static uint32_t unseen_function(const struct task *task, uint64_t ip)
{
	const struct mapping *mapping = process_mapping(task->process, ip);
	const struct binary *binary = mapping ? mapping->binary : NULL;
	const struct frame *top = task_top(task);
	uint32_t index = binary && binary->plan ?
				 module_function_at(binary->module, ip - mapping->bias) :
				 NO_FUNCTION;
	bool is_at_start;

	if (index == NO_FUNCTION)
		return NO_FUNCTION;
	index = binary->plan->functions[index].owner;
	is_at_start = ip - mapping->bias == binary->module->functions.items[index].address;
	if (binary->plan->functions[index].entry == ENTRY_NONE ||
	    (top && top->binary == binary && top->function == index &&
	     (!is_at_start || binary->plan->functions[index].entry == ENTRY_AT_CALLERS)))
		return NO_FUNCTION;
	return binary->first_function + index;
}

void postponed_emit(struct task *task, const struct task_notice *notice)
{
	const struct event_spec *spec = &task->process->binaries->selection->events;
	uint32_t function = notice->event.kind == EVENT_INSTANT && notice->is_own_code ?
				    unseen_function(task, notice->ip) :
				    NO_FUNCTION;

	if (function != NO_FUNCTION ||
	    (notice->event.kind == EVENT_SWITCH_OUT && spec->tracepoints.count))
		hold(task, notice->event, function);
	else
		task_emit(task, notice->event);
}

void postponed_release(struct task *task, uint64_t time)
{
	struct postponed *postponed = task->postponed;

	if (postponed && postponed->events.count && postponed->events.items[0].time < time)
		let_out(postponed);
}

void postponed_free(struct task *task)
{
	postponed_release(task, UINT64_MAX);
	if (task->postponed)
		vec_free(&task->postponed->events);
	free(task->postponed);
	task->postponed = NULL;
}
