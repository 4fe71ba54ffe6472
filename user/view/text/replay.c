/* The call graph: a line for each entry and exit, in the order of time. */
#include "user/view/text/replay.h"

#include "user/model/filter/net_clock.h"
#include "user/model/merge.h"
#include "user/store/values.h"
#include "user/view/text/replay_backtraces.h"
#include "user/view/text/views.h"

struct replay {
	struct line_printer printer;
	struct findings *findings;
	VEC(struct replay_task *) tasks; /* by number; NULL until it is needed */
	/* An entry whose line is deferred, to be merged with its exit if that comes next. */
	struct event opening;
	struct line_place opening_place; /* without a task if there is none */
	size_t callers_to_list; /* for a backtrace above that line, unless one was recorded */
	size_t next_external;
	bool turns_off; /* this reading's filter turns tracing off, not only the recording's */
	struct wait_coverage *coverage; /* if durations are split, or waits explained */
};

static struct replay_task *task_numbered(struct replay *replay, uint32_t number)
{
	const struct catalog *catalog = replay->printer.trace->catalog;
	struct replay_task *task;

	while (replay->tasks.count <= number)
		vec_push(&replay->tasks, NULL);
	if (replay->tasks.items[number])
		return replay->tasks.items[number];
	task = replay->tasks.items[number] = allocate(struct replay_task);
	task->number = number;
	task->identity = catalog->tasks.items[number];
	task->id_cell = replay_columns_id_cell(task->identity.id);
	task->name = catalog->texts.items[task->identity.name];
	return task;
}

static void put_opening(struct replay *replay, const struct event *exit, uint64_t duration)
{
	if (replay->callers_to_list)
		backtraces_put_traced(&replay->printer, &replay->opening_place, &replay->opening,
				      replay->callers_to_list);
	replay->callers_to_list = 0;
	replay->opening_place.duration = duration;
	lines_put_call(&replay->printer, &replay->opening_place, &replay->opening, exit);
	event_free_values(&replay->opening);
	replay->opening_place.task = NULL;
}

static void flush_opening(struct replay *replay)
{
	if (replay->opening_place.task)
		put_opening(replay, NULL, NO_DURATION);
}

static struct line_place place_in(struct replay_task *task, uint64_t duration)
{
	return (struct line_place){ task, task->name, task->depth, duration };
}

static void begin_call(struct replay *replay, struct replay_task *task, const struct event *entry)
{
	struct line_printer *printer = &replay->printer;

	flush_opening(replay);
	replay->opening = *entry;
	replay->opening_place = place_in(task, NO_DURATION);
	event_keep_values(&replay->opening);
	if (printer->has_display_triggers &&
	    rules_for_call(filter_rules(printer->trace->filter), entry).actions & ACTION_BACKTRACE)
		replay->callers_to_list = task->frames.count;
}

/* As in uftrace, a call that was recorded with tracing off takes up no level. */
static bool takes_level(const struct replay *replay, enum entry_manner manner)
{
	return manner != ENTRY_UNSHOWN || replay->turns_off;
}

static void enter(struct replay *replay, struct replay_task *task, const struct event *entry)
{
	const struct line_printer *printer = &replay->printer;

	if (!entry->hidden && entry_has_line(entry))
		begin_call(replay, task, entry);
	else if (printer->request->hidden_waits_split &&
		 trace_is_wait(printer->trace, entry->function))
		flush_opening(replay);
	vec_push(&task->frames, { event_clock(entry, printer->trace->net), entry->function,
				  entry->manner, entry->hidden });
	task->depth += !entry->hidden && takes_level(replay, entry->manner);
}

static void leave(struct replay *replay, struct replay_task *task, const struct event *exit)
{
	const struct replay_frame *frame = &task->frames.items[--task->frames.count];
	bool net = replay->printer.trace->net;
	uint64_t duration = event_clock(exit, net) - frame->start;
	struct line_place place;

	if (exit->hidden)
		return;
	task->depth -= takes_level(replay, frame->manner);
	if (exit->manner == EXIT_UNOBSERVED || !entry_is_timed(frame->manner))
		duration = NO_DURATION;
	if (replay->opening_place.task == task && frame->manner == ENTRY_CALLED &&
	    exit->manner <= EXIT_UNOBSERVED && !replay->printer.request->no_merge) {
		put_opening(replay, exit, duration);
		return;
	}
	flush_opening(replay);
	place = place_in(task, duration);
	if (exit->manner != EXIT_REPLACED && exit->manner != EXIT_UNSHOWN)
		lines_put_return(&replay->printer, &place, exit);
}

/* A backtrace follows its call's entry at once, unless the time range has cut that off. */
static void take_backtrace(struct replay *replay, struct replay_task *task,
			   const struct event *instant)
{
	if (instant->hidden || replay->opening_place.task != task)
		return;
	backtraces_put_stored(&replay->printer, &replay->opening_place, &replay->opening, instant);
	replay->callers_to_list = 0;
}

static void take_instant(struct replay *replay, struct replay_task *task,
			 const struct event *instant)
{
	struct line_place place;

	if (instant->kind == EVENT_TASK_EXIT && !task->frames.count)
		vec_free(&task->frames);
	if (instant->kind == EVENT_TASK_NAME)
		task->name = replay->printer.trace->catalog->texts.items[instant->value];
	if (!is_mark(instant) && !event_is_lasting(instant) &&
	    (instant->hidden || (!task->depth && !replay->printer.trace->all_events)))
		return;
	flush_opening(replay);
	place = place_in(task, NO_DURATION);
	lines_put_instant(&replay->printer, &place, instant);
}

/* External events have no task. As in uftrace, they go at the left edge of the first one. */
static void put_external_before(struct replay *replay, uint64_t time)
{
	const external_events *events = &replay->printer.request->external;
	const struct trace *trace = replay->printer.trace;

	for (; replay->next_external < events->count &&
	       events->items[replay->next_external].time < time;
	     replay->next_external++) {
		const struct external_event *event = &events->items[replay->next_external];
		struct replay_task *task;

		if (event->time < trace->start || event->time > trace->stop || !trace->tasks.count)
			continue;
		task = task_numbered(replay, trace->tasks.items[0]);
		flush_opening(replay);
		lines_put_external(&replay->printer,
				   &(struct line_place){ task, task->name, 0, NO_DURATION }, event);
	}
}

static void follow_wait(struct replay *replay, struct replay_task *task, const struct event *event)
{
	const struct trace *trace = replay->printer.trace;

	if (event->kind == EVENT_ENTRY) {
		flush_opening(replay);
		wait_begin(&task->wait, trace, event);
	} else {
		wait_finish(&task->wait, trace->catalog, event);
		wait_coverage_add(replay->coverage, &task->wait);
	}
}

static void follow_clock(struct replay *replay, struct replay_task *task, const struct event *event)
{
	struct trace *trace = replay->printer.trace;

	if (!task->clock)
		task->clock = wait_clock_begin(trace, task->number, replay->coverage, trace->start);
	if (event->kind == EVENT_ENTRY)
		vec_push(&task->readings, wait_clock_read(task->clock, event->time));
	else
		task->off = wait_clock_since(
			task->clock, task->readings.items[--task->readings.count], event->time,
			event_clock(event, trace->net) - vec_last(&task->frames)->start);
	task->knows_off = !task->off.unknown;
}

/* Works out what --sched and the parts of a duration need, before the event gets its line. */
static void follow_waits(struct replay *replay, struct replay_task *task, const struct event *event)
{
	const struct line_printer *printer = &replay->printer;

	if (event->kind == EVENT_TASK_EXIT) {
		wait_clock_end(task->clock);
		task->clock = NULL;
	}
	if (!event_is_frame(event))
		return;
	if (printer->stack_at_time && !event->hidden &&
	    trace_is_wait(printer->trace, event->function))
		follow_wait(replay, task, event);
	if (printer->splits_durations)
		follow_clock(replay, task, event);
}

void replay_put(struct replay *replay, uint32_t number, const struct event *events, size_t count)
{
	struct replay_task *task = task_numbered(replay, number);

	for (const struct event *event = events; event < events + count; event++) {
		if (replay->printer.request->external.count)
			put_external_before(replay, event->time);
		if (replay->coverage)
			follow_waits(replay, task, event);
		if (event->kind == EVENT_ENTRY)
			enter(replay, task, event);
		else if (event->kind == EVENT_EXIT)
			leave(replay, task, event);
		else if (event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_BACKTRACE)
			take_backtrace(replay, task, event);
		else
			take_instant(replay, task, event);
	}
}

void replay_watch(struct replay *replay, struct line_watcher watcher)
{
	replay->printer.watcher = watcher;
}

void replay_hurry(struct replay *replay, uint64_t time)
{
	if (replay->opening.time < time)
		flush_opening(replay);
}

/* As in uftrace, the frames that a child inherited are left to its parent's list. */
static size_t count_earlier(const struct replay_task *task)
{
	size_t count = 0;

	while (count < task->frames.count && (task->frames.items[count].manner == ENTRY_INHERITED ||
					      task->frames.items[count].manner == ENTRY_CLIPPED))
		count++;
	return count;
}

/* A task ends in the kernel, whose frames are listed only if they are shown inside others. */
static bool is_listed(const struct trace *trace, const struct replay_task *task)
{
	const struct replay_frame *frame = vec_last(&task->frames);
	const struct catalog_function *function = &trace->catalog->functions.items[frame->function];

	if (function->in_kernel)
		return !frame->hidden && task->frames.count > count_earlier(task) + 1;
	return !function->is_wait;
}

static void put_remaining_functions(struct replay *replay)
{
	const char *heading = "\nuktrace stopped tracing with remaining functions\n"
			      "================================================\n";
	struct trace *trace = replay->printer.trace;
	struct output *output = replay->printer.output;

	vec_each(number, &trace->tasks) {
		struct replay_task *task = task_numbered(replay, *number);
		size_t earlier;

		while (task->frames.count && !is_listed(trace, task))
			task->frames.count--;
		earlier = count_earlier(task);
		if (task->frames.count == earlier)
			continue;
		output_format(output, "%stask: %u\n", heading, task->identity.id);
		heading = "";
		for (size_t depth = task->frames.count - earlier; depth--;)
			output_format(
				output, "[%zu] %s\n", depth,
				trace_name(trace, task->frames.items[earlier + depth].function));
		output_text(output, "\n");
	}
}

static void prepare_for_waits(struct replay *replay, struct wait_coverage *coverage)
{
	struct line_printer *printer = &replay->printer;

	if (!printer->request->explains_waits && !replay_columns_split(printer->request->columns))
		return;
	replay->coverage = coverage;
	wait_coverage_find(coverage, printer->trace);
	printer->splits_durations =
		replay_columns_split(printer->request->columns) && coverage->has_switches;
	if (printer->request->explains_waits)
		printer->stack_at_time = stack_at_time_create(printer->trace);
}

struct replay *replay_begin(struct trace *trace, const struct view_request *request,
			    struct output *output, struct findings *findings)
{
	const struct filter_spec *spec = filter_rules(trace->filter)->spec;
	struct replay *replay = allocate(struct replay);

	trace_origin(trace); /* for the column of elapsed times */
	replay->findings = findings;
	replay->turns_off = spec->starts_off || filter_spec_actions(spec) & ACTION_TRACE_OFF;
	replay->printer = (struct line_printer){ trace, request, output,
						 filter_spec_actions(spec) & DISPLAY_ACTIONS };
	prepare_for_waits(replay, &findings->waits);
	lines_put_header(&replay->printer);
	return replay;
}

void replay_end(struct replay *replay)
{
	flush_opening(replay);
	put_external_before(replay, UINT64_MAX);
	put_remaining_functions(replay);
	replay->findings->is_empty = !replay->printer.has_calls && !replay->printer.output->error;
	vec_each(task, &replay->tasks) {
		if (!*task)
			continue;
		vec_free(&(*task)->frames);
		vec_free(&(*task)->readings);
		wait_clock_end((*task)->clock);
		free(*task);
	}
	vec_free(&replay->tasks);
	stack_at_time_free(replay->printer.stack_at_time);
	free(replay);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct replay *replay = replay_begin(trace, request, output, findings);
	struct merge *merge = merge_create(trace);
	const struct event *events;
	uint32_t task;

	for (size_t count; !output->error && (count = merge_next(merge, &events, &task));)
		replay_put(replay, task, events, count);
	replay_end(replay);
	merge_free(merge);
}

const struct view replay_view = { replay_columns, show };
