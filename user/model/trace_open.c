#include "user/model/trace_open.h"

#include <errno.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/model/lookup/suggestions.h"
#include "user/model/sample_calls.h"
#include "user/model/task_stream.h"

static int fail_unmatched(const struct trace *trace, const struct filter_spec *spec,
			  const struct pattern *pattern)
{
	char *guess = suggest_for_pattern(pattern, trace->catalog, trace->names.demangling);
	int status =
		fail(ENOENT, "%s'%s' matches no function in %s%s; `uktrace report%s` lists them",
		     spec->has_focus && pattern == vec_last(&spec->only) ? "" : "-F ",
		     pattern->text, trace->name, guess, trace->sampled ? " --samples" : "");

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

static uint64_t time_of(struct trace *trace, struct moment moment, uint64_t otherwise)
{
	if (!moment.is_given)
		return otherwise;
	return moment.time + (moment.is_elapsed ? trace_origin(trace) : 0);
}

static void discard(void *context __attribute__((unused)),
		    const struct event *event __attribute__((unused)))
{
}

/* Finds every trace_on, trace_off and finish. Call it before the time range is set. */
static void find_switching(struct trace *trace, const struct filter_spec *spec)
{
	if (filter_spec_actions(spec) & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH))
		for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
			task_stream_run(trace, task, (struct event_sink){ discard });
	filter_settle_switching(trace->filter);
	trace->counts = (struct trace_counts){ 0 };
}

/* Takes over `sampled`, and with that `fd`. */
static int open_trace(int fd, const char *name, const struct trace_query *query,
		      struct trace *sampled, struct trace **opened)
{
	struct reader *reader;
	struct trace *trace;
	int status = reader_open(fd, name, &reader);

	if (status && sampled) {
		close(fd);
		trace_free(sampled);
	}
	if (status)
		return status;
	trace = allocate(struct trace);
	*trace = (struct trace){ .reader = reader, .sampled = sampled, .converted = fd };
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

int trace_open(int fd, const char *name, const struct trace_query *query, struct trace **opened)
{
	return open_trace(fd, name, query, NULL, opened);
}

/*
 * The time range picks whole samples, so it applies before they become calls, and the filter
 * after.
 */
int trace_open_samples(int fd, const char *name, const struct trace_query *query,
		       struct trace **opened)
{
	static struct filter_spec no_filter;
	struct trace_query of_samples = *query, of_calls = *query;
	struct trace *sampled;
	int status;

	of_samples.filter = &no_filter;
	of_samples.topics = of_calls.topics = 1U << TOPIC_SAMPLE;
	of_calls.range = (struct time_range){ 0 };
	status = trace_open(fd, name, &of_samples, &sampled);
	if (status)
		return status;
	fd = sample_calls_write(sampled);
	if (fd < 0)
		trace_free(sampled);
	return fd < 0 ? fd : open_trace(fd, name, &of_calls, sampled, opened);
}
