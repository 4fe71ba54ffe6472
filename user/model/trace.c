#include "user/model/trace.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/model/lookup/suggestions.h"
#include "user/model/losses.h"
#include "user/model/task_stream.h"
#include "user/store/task_reader.h"

/* A task with so many events before its first call is taken to have none. */
#define LONGEST_PRELUDE 100000

static int fail_unmatched(const struct trace *trace, const struct filter_spec *spec,
			  const struct pattern *pattern)
{
	char *guess = suggest_for_pattern(pattern, trace->catalog, trace->names.demangling);
	int status = fail(ENOENT, "%s'%s' matches no function in %s%s; `uktrace report` lists them",
			  spec->has_focus && pattern == vec_last(&spec->only) ? "" : "-F ",
			  pattern->text, trace->name, guess);

	free(guess);
	return status;
}

static void mention_unmatched(const struct trace *trace, const char *option,
			      const struct pattern *pattern)
{
	char *guess = suggest_for_pattern(pattern, trace->catalog, trace->names.demangling);

	notice("%s '%s' matches no function in %s%s", option, pattern->text, trace->name, guess);
	free(guess);
}

static int check_patterns(const struct trace *trace, struct filter_spec *spec)
{
	struct rules *rules = filter_rules(trace->filter);

	vec_each(pattern, &spec->only)
		if (!rules_can_match(rules, pattern))
			return fail_unmatched(trace, spec, pattern);
	vec_each(pattern, &spec->never)
		if (!rules_can_match(rules, pattern))
			mention_unmatched(trace, "-N", pattern);
	vec_each(pattern, &spec->triggered)
		if (!rules_can_match(rules, pattern) && !filter_spec_is_filter(spec, pattern))
			mention_unmatched(trace, filter_spec_option(spec, pattern), pattern);
	vec_each(pattern, &spec->locations)
		if (!rules_can_match(rules, pattern))
			notice("-L '%s' matches no source file in %s; build with -g, and record with --srcline",
			       pattern->text, trace->name);
	return 0;
}

static int choose_tasks(struct trace *trace, const index_vec *ids)
{
	const struct catalog *catalog = trace->catalog;

	for (uint32_t i = 0; i < catalog->tasks.count; i++) {
		bool is_wanted = !ids->count;

		vec_each(id, ids)
			is_wanted |= *id == catalog->tasks.items[i].id;
		if (is_wanted)
			vec_push(&trace->tasks, i);
	}
	vec_each(id, ids) {
		bool is_known = false;

		vec_each(task, &trace->tasks)
			is_known |= *id == catalog->tasks.items[*task].id;
		if (!is_known)
			return fail(ENOENT, "%s has no task %u; `uktrace info --task` lists them",
				    trace->name, *id);
	}
	return 0;
}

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

uint64_t trace_origin(const struct trace *trace)
{
	uint64_t origin = UINT64_MAX;

	if (!trace_has_topics(trace))
		return reader_start(trace->reader);
	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		if (reader_task_start(trace->reader, task) < origin)
			origin = first_call_before(trace, task, origin);
	return origin == UINT64_MAX ? reader_start(trace->reader) : origin;
}

static uint64_t time_of(const struct trace *trace, struct moment moment, uint64_t otherwise)
{
	if (!moment.is_given)
		return otherwise;
	return moment.time + (moment.is_elapsed ? trace_origin(trace) : 0);
}

static void discard(void *context __attribute__((unused)),
		    const struct event *event __attribute__((unused)))
{
}

/* Goes through the whole of every task, before the range and the choice of tasks are set. */
static void find_switching(struct trace *trace, const struct filter_spec *spec)
{
	if (filter_spec_actions(spec) & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH))
		for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
			task_stream_run(trace, task, (struct event_sink){ discard });
	filter_settle_switching(trace->filter);
	trace->counts = (struct trace_counts){ 0 };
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
}

int trace_open(int fd, const char *name, const struct trace_query *query, struct trace **opened)
{
	struct reader *reader;
	struct trace *trace;
	int status = reader_open(fd, name, &reader);

	if (status)
		return status;
	trace = allocate(struct trace);
	trace->reader = reader;
	trace_prepare(trace, reader_catalog(reader), name, query);
	filter_mention_unmatched(trace->filter);
	status = check_patterns(trace, query->filter) ?: choose_tasks(trace, &query->task_ids);
	if (status) {
		trace_free(trace);
		return status;
	}
	find_switching(trace, query->filter);
	trace->start = time_of(trace, query->range.start, 0);
	trace->stop = time_of(trace, query->range.stop, UINT64_MAX);
	*opened = trace;
	return 0;
}

void trace_release(struct trace *trace)
{
	losses_free(trace->losses);
	function_names_free(&trace->names);
	filter_free(trace->filter);
	vec_free(&trace->tasks);
}

void trace_free(struct trace *trace)
{
	trace_release(trace);
	reader_free(trace->reader);
	free(trace);
}

const char *trace_program(const struct trace *trace)
{
	return catalog_fact(trace->catalog, "exe image") ?: "program";
}
