/*
 * Takes one task's events through the net clock, the time range and the filter to a sink, hidden
 * ones too. Switches come out as the entries and exits of wait frames, which have no callees and
 * whose values are as waits.h says. Events with a topic come out only if the trace asks for it.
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

/* A stream without a reader, for a live trace. task_stream_put() gives it each event. */
struct task_stream *task_stream_open(struct trace *trace, struct event_sink output);
void task_stream_put(struct task_stream *stream, struct event *event);

/* Reads a few events, which the filter may hold back. Returns false once none is left. */
bool task_stream_step(struct task_stream *stream);

/*
 * Lets out what the filter holds back, and frees the stream. Returns an exit for the frames that
 * are still open, at the last time when the task was known to be in them.
 */
struct event task_stream_end(struct task_stream *stream);

/* Begins a stream, steps through the whole task, and ends it. */
struct event task_stream_run(struct trace *trace, uint32_t task, struct event_sink output);
