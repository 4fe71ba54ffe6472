#include "user/model/trace.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/model/net_clock.h"

struct task_stream {
	struct trace *trace;
	struct task_reader *reader;
	struct net_clock clock;
	struct task_filter *filter;
	struct event_sink input;
	struct event last;
	size_t depth;
	uint32_t wait; /* its function */
	bool is_waiting;
};

static int check_patterns(const struct trace *trace, struct filter_spec *spec, const char *name)
{
	const struct pattern *pattern = filter_find_unmatched(trace->filter, &spec->only);

	if (pattern)
		return fail(ENOENT,
			    "-F '%s' matches no function in %s; `uktrace report` lists them",
			    pattern->text, name);
	pattern = filter_find_unmatched(trace->filter, &spec->never);
	if (pattern)
		notice("-N '%s' matches no function in %s", pattern->text, name);
	return 0;
}

static uint32_t add_waits(struct catalog *catalog)
{
	static const char *const names[] = { "linux:schedule", "linux:schedule (pre-empted)" };

	catalog_add_module(catalog, "[event]", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		catalog_add_function(catalog, names[i], 0, 0, false);
		vec_last(&catalog->functions)->is_wait = true;
	}
	return vec_last(&catalog->modules)->first_function;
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
	trace->catalog = reader_catalog(reader);
	trace->first_wait = add_waits(reader_catalog(reader));
	trace->net = query->net;
	trace->filter = filter_create(query->filter, trace->catalog, query->demangling);
	filter_use_for_reading(trace->filter, query->net);
	function_names_init(&trace->names, trace->catalog, query->demangling);
	status = check_patterns(trace, query->filter, name);
	if (status)
		trace_free(trace);
	else
		*opened = trace;
	return status;
}

void trace_free(struct trace *trace)
{
	function_names_free(&trace->names);
	filter_free(trace->filter);
	reader_free(trace->reader);
	free(trace);
}

struct task_stream *trace_begin_task(struct trace *trace, uint32_t task, struct event_sink output)
{
	struct task_stream *stream = allocate(struct task_stream);

	stream->trace = trace;
	stream->reader = reader_begin_task(trace->reader, task);
	stream->filter = filter_begin_task(trace->filter, output);
	stream->input = task_filter_sink(stream->filter);
	return stream;
}

static void put_wait(struct task_stream *stream, enum event_kind kind, uint8_t manner)
{
	struct event event = { .time = stream->last.time,
			       .overhead = stream->last.overhead,
			       .function = stream->wait,
			       .kind = kind,
			       .manner = manner };

	stream->is_waiting = kind == EVENT_ENTRY;
	stream->input.put(stream->input.context, &event);
}

/* Any event shows that the task runs again, but only a switch says since when. */
static void follow_switches(struct task_stream *stream, const struct event *event)
{
	if (stream->is_waiting)
		put_wait(stream, EVENT_EXIT,
			 event->kind == EVENT_SWITCH_IN ? EXIT_RETURNED : EXIT_UNOBSERVED);
	if (event->kind == EVENT_SWITCH_OUT && stream->depth &&
	    filter_wants_switch(stream->trace->filter, event->manner)) {
		stream->wait = stream->trace->first_wait + event->manner;
		put_wait(stream, EVENT_ENTRY, ENTRY_CALLED);
	}
}

bool task_stream_step(struct task_stream *stream)
{
	struct trace_tally *tally = &stream->trace->tally;
	struct event *event = &stream->last;

	if (!task_reader_next(stream->reader, event))
		return false;
	if (stream->trace->net)
		net_clock_apply(&stream->clock, event);
	if (stream->is_waiting || event_is_switch(event))
		follow_switches(stream, event);
	if (event_is_switch(event))
		return true;
	stream->depth += (event->kind == EVENT_ENTRY) - (event->kind == EVENT_EXIT);
	tally->frames += event->kind == EVENT_ENTRY;
	if (event->kind == EVENT_LOST)
		tally->lost += event->value;
	else if (event->kind == EVENT_GAP)
		tally->gaps++;
	stream->input.put(stream->input.context, event);
	return true;
}

const struct event *task_stream_last(const struct task_stream *stream)
{
	return &stream->last;
}

void task_stream_end(struct task_stream *stream)
{
	task_filter_end(stream->filter);
	task_reader_end(stream->reader);
	free(stream);
}
