#include "user/model/live_trace.h"

#include "user/base/text.h"
#include "user/model/task_stream.h"
#include "user/store/values.h"

#define MOST_WAITING (1 << 17)

struct waiting_event {
	struct event event;
	uint32_t task;
	uint64_t order;
};

struct live_task {
	struct live_trace *live;
	uint32_t number;
	struct task_stream *stream; /* NULL before its first event, and after its exit */
	bool has_exited;
};

/*
 * The trace must add two functions for waits, and may not change the recorder's catalog. So it
 * keeps a copy, in which those two come first and the recorder's follow.
 */
struct live_trace {
	struct trace trace;
	const struct catalog *original;
	struct catalog copy;
	uint32_t own_modules, own_functions;
	struct live_sink sink;
	VEC(struct live_task *) tasks;
	VEC(struct waiting_event) waiting;
	VEC(uint64_t) times; /* of each task's last event, which the next must not precede */
	uint64_t order;
};

static char *printable(const char *text)
{
	return text_make_printable(text_copy(text ?: ""));
}

static void copy_functions(struct live_trace *live)
{
	const struct catalog *original = live->original;
	struct catalog *copy = &live->copy;

	while (copy->modules.count - live->own_modules < original->modules.count) {
		const struct catalog_module *module =
			&original->modules.items[copy->modules.count - live->own_modules];

		vec_push(&copy->modules, { printable(module->path), printable(module->build_id),
					   module->first_function + live->own_functions });
	}
	while (copy->functions.count - live->own_functions < original->functions.count) {
		struct catalog_function function =
			original->functions.items[copy->functions.count - live->own_functions];

		function.symbol = printable(function.symbol);
		function.module += live->own_modules;
		copy->modules.items[function.module].function_count++;
		vec_push(&copy->functions, function);
	}
	function_names_grow(&live->trace.names);
}

static void copy_catalog(struct live_trace *live)
{
	const struct catalog *original = live->original;
	struct catalog *copy = &live->copy;

	copy_functions(live);
	while (copy->texts.count < original->texts.count)
		vec_push(&copy->texts, printable(original->texts.items[copy->texts.count]));
	while (copy->mappings.count < original->mappings.count) {
		vec_push(&copy->mappings, original->mappings.items[copy->mappings.count]);
		vec_last(&copy->mappings)->module += live->own_modules;
	}
	while (copy->details.count < original->details.count) {
		vec_push(&copy->details, original->details.items[copy->details.count]);
		vec_last(&copy->details)->function += live->own_functions;
	}
	for (uint32_t i = copy->tasks.count; i < original->tasks.count; i++) {
		vec_push(&copy->tasks, original->tasks.items[i]);
		vec_push(&live->trace.tasks, i);
		vec_push(&live->tasks,
			 duplicate(&(struct live_task){ live, i }, sizeof(struct live_task)));
	}
}

struct live_trace *live_trace_create(const struct catalog *catalog, const struct trace_query *query,
				     struct live_sink sink)
{
	struct live_trace *live = allocate(struct live_trace);

	live->original = catalog;
	live->sink = sink;
	live->trace.origin = UINT64_MAX;
	trace_prepare(&live->trace, &live->copy, "the recording", query);
	filter_expect_kernel(live->trace.filter);
	live->own_modules = live->copy.modules.count;
	live->own_functions = live->copy.functions.count;
	return live;
}

struct trace *live_trace_view(struct live_trace *live)
{
	return &live->trace;
}

static void pass_on(void *context, const struct event *event)
{
	struct live_task *task = context;

	task->live->sink.put(task->live->sink.context, task->number, event);
}

static void end_stream(struct live_task *task)
{
	if (task->stream)
		task_stream_end(task->stream);
	task->stream = NULL;
}

/* Passes an event to its task's stream. An instant event may still follow the task's exit. */
static void let_out(struct live_trace *live, struct waiting_event *waiting)
{
	struct live_task *task = live->tasks.items[waiting->task];
	struct event event = waiting->event;

	if (event_is_frame(&event))
		event.function += live->own_functions;
	if (live->trace.origin == UINT64_MAX && trace_is_user_entry(&live->trace, &event))
		live->trace.origin = event.time;
	if (!task->stream)
		task->stream = task_stream_open(&live->trace, (struct event_sink){ pass_on, task });
	task->has_exited |= event.kind == EVENT_TASK_EXIT;
	task_stream_put(task->stream, &event);
	if (task->has_exited)
		end_stream(task);
	event_free_values(&waiting->event);
}

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting_event *a = left, *b = right;

	return compare_numbers(a->event.time, b->event.time) ?:
		       compare_numbers(a->task, b->task)     ?:
							       compare_numbers(a->order, b->order);
}

void live_trace_settle(struct live_trace *live, uint64_t time)
{
	size_t done = 0;

	if (!live->waiting.count)
		return;
	copy_catalog(live);
	vec_sort(&live->waiting, compare_waiting);
	while (done < live->waiting.count && live->waiting.items[done].event.time < time)
		let_out(live, &live->waiting.items[done++]);
	live->waiting.count -= done;
	memmove(live->waiting.items, live->waiting.items + done,
		live->waiting.count * sizeof(*live->waiting.items));
}

void live_trace_put(struct live_trace *live, uint32_t task, const struct event *event)
{
	while (live->times.count <= task)
		vec_push(&live->times, 0);
	if (event->time > live->times.items[task])
		live->times.items[task] = event->time;
	vec_push(&live->waiting, { *event, task, live->order++ });
	vec_last(&live->waiting)->event.time = live->times.items[task];
	event_keep_values(&vec_last(&live->waiting)->event);
	if (live->waiting.count == MOST_WAITING)
		live_trace_settle(live, UINT64_MAX);
}

void live_trace_finish(struct live_trace *live)
{
	live_trace_settle(live, UINT64_MAX);
	vec_each(task, &live->tasks)
		end_stream(*task);
}

void live_trace_free(struct live_trace *live)
{
	vec_each(task, &live->tasks)
		free(*task);
	vec_free(&live->tasks);
	vec_free(&live->waiting);
	vec_free(&live->times);
	trace_release(&live->trace);
	catalog_free(&live->copy);
	free(live);
}
