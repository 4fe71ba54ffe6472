#include "user/model/trace.h"

#include <unistd.h>

#include "user/model/lookup/images.h"
#include "user/store/task_reader.h"

/* A task with so many events before its first call is taken to have none. */
#define LONGEST_PRELUDE 100000

bool trace_is_user_entry(const struct trace *trace, const struct event *event)
{
	return event->kind == EVENT_ENTRY &&
	       !trace->catalog->functions.items[event->function].in_kernel;
}

/* The earlier of `latest` and the time of the task's first call. */
static uint64_t first_call_before(const struct trace *trace, uint32_t number, uint64_t latest)
{
	struct task_reader *task = reader_begin_task(trace->reader, number);
	struct event event;

	for (int i = 0;
	     i < LONGEST_PRELUDE && task_reader_next(task, &event) && event.time < latest; i++)
		if (trace_is_user_entry(trace, &event))
			latest = event.time;
	task_reader_end(task);
	return latest;
}

bool trace_has_topics(const struct trace *trace)
{
	return reader_version(trace->reader) >= 2 &&
	       !catalog_number(trace->catalog, PROPERTY_IMPORTED);
}

static uint64_t find_origin(const struct trace *trace)
{
	uint64_t origin = UINT64_MAX;

	if (!trace_has_topics(trace))
		return reader_start(trace->reader);
	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		if (reader_task_start(trace->reader, task) < origin)
			origin = first_call_before(trace, task, origin);
	return origin == UINT64_MAX ? reader_start(trace->reader) : origin;
}

uint64_t trace_origin(struct trace *trace)
{
	if (!trace->origin && trace->reader)
		trace->origin = find_origin(trace);
	return trace->origin;
}

static uint32_t add_waits(struct catalog *catalog)
{
	static const char *const names[] = { "linux:schedule", "linux:schedule (pre-empted)" };
	static const uint64_t addresses[] = { 200002, 200007 }; /* uftrace's ids of the events */

	catalog_add_module(catalog, "[event]", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		catalog_add_function(catalog, names[i], addresses[i], 0, false);
		vec_last(&catalog->functions)->is_wait = true;
	}
	return vec_last(&catalog->modules)->first_function;
}

void trace_prepare(struct trace *trace, struct catalog *catalog, const char *name,
		   const struct trace_query *query)
{
	trace->name = name;
	trace->stop = UINT64_MAX;
	trace->catalog = catalog;
	trace->first_wait = add_waits(catalog);
	trace->net = query->net;
	trace->topics = query->topics;
	trace->all_events = query->filter->all_events;
	trace->filter = filter_create(query->filter, trace->catalog, query->demangling);
	filter_use_for_reading(trace->filter, query->net);
	function_names_init(&trace->names, trace->catalog, query->demangling);
	trace->details = filter_rules(trace->filter)->details;
	trace->addresses = addresses_create(catalog, trace->details);
}

void trace_release(struct trace *trace)
{
	free(trace->losses.dropped);
	free(trace->losses.of_names);
	free(trace->losses.of_tasks);
	addresses_free(trace->addresses);
	function_names_free(&trace->names);
	filter_free(trace->filter);
	vec_free(&trace->tasks);
}

void trace_free(struct trace *trace)
{
	trace_release(trace);
	reader_free(trace->reader);
	if (trace->sampled) {
		close(trace->converted);
		trace_free(trace->sampled);
	}
	free(trace);
}

const char *trace_program(const struct trace *trace)
{
	return catalog_fact(trace->catalog, "exe image") ?: "program";
}

const char *trace_image_program(const struct trace *trace, uint32_t image)
{
	const struct catalog *catalog = trace->catalog;

	return image == NO_IMAGE ? trace_program(trace) :
				   catalog->texts.items[catalog->images.items[image].path];
}

uint64_t trace_image_session(const struct trace *trace, uint32_t image)
{
	return image == NO_IMAGE ? reader_start(trace->reader) :
				   trace->catalog->images.items[image].id;
}

struct subject trace_subject(struct trace *trace, uint32_t function)
{
	return details_subject(trace->details, function, trace_name(trace, function),
			       trace->names.demangling);
}
