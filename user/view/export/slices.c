#include "user/view/export/slices.h"

#include "user/model/merge.h"
#include "user/store/values.h"

struct lane {
	VEC(struct slice) open;
	uint32_t depth;
	struct wait wait;
};

struct walker {
	struct trace *trace;
	bool hides_values;
	struct slice_sink sink;
	struct findings *findings;
	struct lane *lanes; /* by task */
};

static const uint8_t *values_of(const struct walker *walker, const struct event *event)
{
	return walker->hides_values ? NULL : trace_call_values(walker->trace, event);
}

static void enter(struct walker *walker, uint32_t task, const struct event *entry)
{
	struct trace *trace = walker->trace;
	struct lane *lane = &walker->lanes[task];
	const uint8_t *values = values_of(walker, entry);
	struct slice *slice;

	vec_push(&lane->open, { .start = entry->time,
				.task = task,
				.function = entry->function,
				.depth = lane->depth,
				.beginning = entry->manner,
				.is_shown = !entry->hidden && entry->manner != ENTRY_UNSHOWN });
	slice = vec_last(&lane->open);
	if (!slice->is_shown)
		return;
	lane->depth++;
	slice->arguments = values ? duplicate(values, values_size(values)) : NULL;
	if (trace_is_wait(trace, entry->function))
		wait_begin(&lane->wait, trace, entry);
	if (walker->sink.begin)
		walker->sink.begin(walker->sink.context, slice);
}

static void leave(struct walker *walker, struct lane *lane, const struct event *exit, bool is_real)
{
	struct slice *slice = &lane->open.items[--lane->open.count];

	if (!slice->is_shown)
		return;
	lane->depth--;
	slice->end = exit->time;
	slice->ending = is_real || exit->manner ? exit->manner : EXIT_NEVER;
	slice->result = values_of(walker, exit);
	if (trace_is_wait(walker->trace, slice->function)) {
		wait_finish(&lane->wait, walker->trace->catalog, exit);
		lane->wait.process = walker->trace->catalog->tasks.items[slice->task].process;
		slice->wait = &lane->wait;
	}
	walker->findings->lower_bounds += slice->ending == EXIT_UNOBSERVED;
	walker->findings->is_empty = false;
	walker->sink.end(walker->sink.context, slice);
	free((void *)slice->arguments);
}

static void take(struct walker *walker, uint32_t task, const struct event *event)
{
	struct lane *lane = &walker->lanes[task];

	if (event->kind == EVENT_ENTRY)
		enter(walker, task, event);
	else if (event->kind == EVENT_EXIT)
		leave(walker, lane, event, true);
	else if (is_mark(event) || (event->kind >= EVENT_INSTANT && !event->hidden))
		walker->sink.instant(walker->sink.context, task, lane->depth, event);
}

static bool goes_on(const struct walker *walker)
{
	return !walker->sink.error || !*walker->sink.error;
}

void slices_walk(struct trace *trace, const struct view_request *request, struct slice_sink sink,
		 struct findings *findings)
{
	struct walker walker = { trace, request->hides_values, sink, findings,
				 allocate_array(struct lane, trace->catalog->tasks.count) };
	struct merge *merge = merge_create(trace);
	const struct event *events;
	uint32_t task;

	findings->is_empty = true;
	for (size_t count; goes_on(&walker) && (count = merge_next(merge, &events, &task));)
		for (size_t i = 0; i < count; i++)
			take(&walker, task, &events[i]);
	vec_each(number, &trace->tasks) {
		struct lane *lane = &walker.lanes[*number];

		while (lane->open.count && goes_on(&walker))
			leave(&walker, lane, merge_end_of(merge, *number), false);
		vec_each(slice, &lane->open)
			free((void *)slice->arguments);
		vec_free(&lane->open);
	}
	merge_free(merge);
	free(walker.lanes);
}

const char *slice_start_label(const struct slice *slice)
{
	static const char *const labels[] = {
		[ENTRY_INHERITED] = "before a fork",
		[ENTRY_RESUMED] = "resumed",
		[ENTRY_EARLIER] = "before tracing",
		[ENTRY_CLIPPED] = "before the time range",
	};

	return slice->beginning < ARRAY_SIZE(labels) ? labels[slice->beginning] : NULL;
}

const char *slice_end_label(const struct slice *slice)
{
	static const char *const labels[] = {
		[EXIT_UNOBSERVED] = "not observed",
		[EXIT_SUSPENDED] = "suspended",
		[EXIT_REPLACED] = "exec",
		[EXIT_UNSHOWN] = "while tracing was off",
	};

	return slice->ending < ARRAY_SIZE(labels) ? labels[slice->ending] : "still open";
}

static int compare_tasks(const void *a, const void *b)
{
	return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

uint32_t slice_waker(const struct trace *trace, struct stack_at_time *stack_at_time,
		     const struct slice *slice)
{
	const struct wait *wait = slice->wait;
	uint32_t task;

	if (!wait->has_wakeup || wait->from.state == WAIT_PREEMPTED)
		return NO_TASK;
	task = stack_at_time_task(stack_at_time, &wait->to.waker, wait->woken);
	return bsearch(&task, trace->tasks.items, trace->tasks.count, sizeof(task), compare_tasks) ?
		       task :
		       NO_TASK;
}
