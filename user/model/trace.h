/* A recording as the user asked to see it: filtered, with names, on the plain or the net clock. */
#pragma once

#include "user/model/filter.h"
#include "user/model/function_names.h"
#include "user/store/reader.h"

struct trace_query {
	struct filter_spec *filter;
	enum demangling demangling;
	bool net; /* durations leave the probes' overhead out */
};

/* What has been met in the events read so far. */
struct trace_tally {
	uint64_t frames; /* before any filter */
	uint64_t lost, gaps;
};

struct trace {
	struct reader *reader;
	const struct catalog *catalog;
	struct filter *filter;
	struct function_names names;
	bool net;
	uint32_t first_wait; /* the function that stands for waiting; pre-emption is the next */
	struct trace_tally tally;
};

/*
 * Fails if the file is no recording, or if a -F pattern matches none of its functions. The
 * descriptor and the filter stay the caller's, and must outlast the trace.
 */
int trace_open(int fd, const char *name, const struct trace_query *query, struct trace **trace);
void trace_free(struct trace *trace);

static inline bool trace_is_wait(const struct trace *trace, uint32_t function)
{
	return function >= trace->first_wait;
}

/*
 * One task's events on their way through the clock and the filter to a sink, hidden ones too.
 * Switches come out as the entries and exits of waits, which have no callees.
 */
struct task_stream;

struct task_stream *trace_begin_task(struct trace *trace, uint32_t task, struct event_sink output);

/* Reads one event, which the filter may hold back. Returns false once none is left. */
bool task_stream_step(struct task_stream *stream);

/* The last event that was read, whatever the filter made of it. */
const struct event *task_stream_last(const struct task_stream *stream);

/* Lets out what the filter holds back, and frees the stream. */
void task_stream_end(struct task_stream *stream);
