/*
 * A trace of a recording that is still being made, fed with the recorder's events. It has no
 * reader, and keeps only the events that are not in order yet.
 */
#pragma once

#include "user/model/trace.h"

struct live_trace;

/* Gets the events that a task stream would give, those of all tasks in the order of time. */
struct live_sink {
	void (*put)(void *context, uint32_t task, const struct event *event);
	void *context;
};

/* The query has no range and no tasks. `catalog` is the recorder's, and may go on growing. */
struct live_trace *live_trace_create(const struct catalog *catalog, const struct trace_query *query,
				     struct live_sink sink);

/* Emits all the events that are left, and ends the tasks' streams. */
void live_trace_finish(struct live_trace *live);
void live_trace_free(struct live_trace *live);

struct trace *live_trace_view(struct live_trace *live);

/* Queues an event. A full queue is emitted: in order within each task, roughly among tasks. */
void live_trace_put(struct live_trace *live, uint32_t task, const struct event *event);

/* Emits the queued events from before `time`. */
void live_trace_settle(struct live_trace *live, uint64_t time);
