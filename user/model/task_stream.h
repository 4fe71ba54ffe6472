/*
 * One task's events on their way through the clock, the time range and the filter to a sink, hidden
 * ones too. Switches come out as the entries and exits of waits, which have no callees, and
 * whose values are as waits.h says. Asides come out only if the trace has their topics.
 */
#pragma once

#include "user/model/trace.h"

struct task_stream;

struct task_stream *task_stream_begin(struct trace *trace, uint32_t task, struct event_sink output);

/*
 * Before the first step: skips most events that are earlier than `time`, as task_reader_seek()
 * does. The frames that are open there keep their times.
 */
void task_stream_seek(struct task_stream *stream, uint64_t time);

/* A stream without a reader, and the way to give it the task's next event. */
struct task_stream *task_stream_open(struct trace *trace, struct event_sink output);
void task_stream_put(struct task_stream *stream, struct event *event);

/* Reads a few events, which the filter may hold back. Returns false once none is left. */
bool task_stream_step(struct task_stream *stream);

/*
 * Lets out what the filter holds back, and frees the stream. Returns an exit for the frames that
 * are still open, at the last time when the task was known to be in them.
 */
struct event task_stream_end(struct task_stream *stream);

/* All three, for a whole task. */
struct event task_stream_run(struct trace *trace, uint32_t task, struct event_sink output);
