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

bool task_stream_step(struct task_stream *stream)
{
	struct trace_tally *tally = &stream->trace->tally;
	struct event *event = &stream->last;

	if (!task_reader_next(stream->reader, event))
		return false;
	if (stream->trace->net)
		net_clock_apply(&stream->clock, event);
	if (event->kind == EVENT_ENTRY)
		tally->frames++;
	else if (event->kind == EVENT_LOST)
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
