#include "user/model/task_stream.h"

#include "user/model/filter/net_clock.h"
#include "user/store/plain_runs.h"
#include "user/store/task_reader.h"
#include "user/store/values.h"

#define BATCH 128

struct task_stream {
	struct trace *trace;
	struct task_reader *reader;
	struct net_clock clock;
	struct task_filter *filter;
	struct event_sink input;
	uint64_t time, overhead; /* of the last event */
	size_t depth;
	uint32_t wait; /* its function */
	uint64_t wait_start;
	bool is_waiting;
	bool is_early, is_late; /* the last event lay before, or after, the time range */
	event_vec early_frames;
};

struct task_stream *task_stream_open(struct trace *trace, struct event_sink output)
{
	struct task_stream *stream = allocate(struct task_stream);

	stream->trace = trace;
	stream->filter = filter_begin_task(trace->filter, output);
	stream->input = task_filter_sink(stream->filter);
	stream->is_early = trace->start > 0;
	return stream;
}

struct task_stream *task_stream_begin(struct trace *trace, uint32_t task, struct event_sink output)
{
	struct task_stream *stream = task_stream_open(trace, output);

	stream->reader = reader_begin_task(trace->reader, task);
	task_reader_seek(stream->reader, trace->start);
	return stream;
}

void task_stream_seek(struct task_stream *stream, uint64_t time)
{
	task_reader_seek(stream->reader, time);
}

static void put_early(struct task_stream *stream, struct event event)
{
	event_vec *frames = &stream->early_frames;

	if (event.kind == EVENT_ENTRY) {
		event_keep_values(&event);
		vec_push(frames, event);
	} else if (event.kind == EVENT_EXIT) {
		event_free_values(&frames->items[--frames->count]);
	} else if (event.kind == EVENT_TASK_NAME) {
		event.hidden = true;
		stream->input.put(stream->input.context, &event);
	}
}

static void put(struct task_stream *stream, const struct event *event)
{
	if (stream->is_early)
		put_early(stream, *event);
	else
		stream->input.put(stream->input.context, event);
}

/* Moves the stream's clock to a limit of the range, between its last event and `next`. */
static void move_to(struct task_stream *stream, uint64_t limit, const struct event *next)
{
	uint64_t owed = next->overhead - stream->overhead, after = next->time - limit;

	stream->overhead += owed > after ? owed - after : 0;
	stream->time = limit;
}

static void open_range(struct task_stream *stream, const struct event *first)
{
	move_to(stream, stream->trace->start, first);
	stream->is_early = false;
	vec_each(frame, &stream->early_frames) {
		frame->time = stream->time;
		frame->overhead = stream->overhead;
		frame->manner = frame->manner == ENTRY_INHERITED ? ENTRY_INHERITED : ENTRY_CLIPPED;
		put(stream, frame);
	}
}

static void put_wait(struct task_stream *stream, enum event_kind kind, uint8_t manner,
		     const uint8_t *values)
{
	stream->is_waiting = kind == EVENT_ENTRY;
	stream->wait_start = stream->time;
	put(stream, &(struct event){ .time = stream->time,
				     .overhead = stream->overhead,
				     .values = values,
				     .function = stream->wait,
				     .kind = kind,
				     .manner = manner });
}

/* Turns switches into wait frames. Any event ends a wait, but only a switch-in gives the time. */
static void follow_switches(struct task_stream *stream, const struct event *event)
{
	if (stream->is_waiting && event->kind == EVENT_SWITCH_IN)
		put_wait(stream, EVENT_EXIT, EXIT_RETURNED, event->values);
	else if (stream->is_waiting)
		put_wait(stream, EVENT_EXIT, EXIT_UNOBSERVED, NULL);
	if (event->kind == EVENT_SWITCH_OUT && (stream->depth || stream->trace->all_events)) {
		stream->wait = stream->trace->first_wait + event->manner;
		put_wait(stream, EVENT_ENTRY, ENTRY_CALLED, event->values);
	}
}

static bool is_unasked(const struct trace *trace, const struct event *event)
{
	return event->kind == EVENT_TOPIC_INSTANT &&
	       (event->topic >= TOPICS || !(trace->topics >> event->topic & 1));
}

void task_stream_put(struct task_stream *stream, struct event *event)
{
	struct trace *trace = stream->trace;

	/* A lifecycle event may follow the finish action, and must not lengthen open frames. */
	if (is_unasked(trace, event) && event->topic == TOPIC_LIFECYCLE)
		return;
	if (trace->net)
		net_clock_apply(&stream->clock, event);
	if (stream->is_early && event->time >= trace->start)
		open_range(stream, event);
	/* The end of the wait may be among what was lost. */
	if (stream->is_waiting && reader_marks_loss(trace->reader, event))
		put_wait(stream, EVENT_EXIT, EXIT_UNOBSERVED, NULL);
	stream->is_late = event->time > trace->stop;
	if (stream->is_late) {
		if (stream->time <= trace->stop)
			move_to(stream, trace->stop, event);
		return;
	}
	stream->time = event->time;
	stream->overhead = event->overhead;
	if ((stream->is_waiting && event_ends_wait(event)) || event_is_switch(event))
		follow_switches(stream, event);
	if (event_is_switch(event) || is_unasked(trace, event))
		return;
	stream->depth += (event->kind == EVENT_ENTRY) - (event->kind == EVENT_EXIT);
	trace->counts.events += event_is_frame(event);
	if (event->kind == EVENT_LOST && !stream->is_early)
		trace->counts.lost += event->value;
	trace->counts.gaps += event->kind == EVENT_GAP && !stream->is_early;
	put(stream, event);
}

/* For `count` plain events that were wholly inside the range, and went straight to the sink. */
static void note_plain(struct task_stream *stream, size_t count)
{
	struct task_position position = task_reader_position(stream->reader);

	stream->depth = position.depth;
	stream->time = position.time;
	stream->trace->counts.events += count;
}

bool task_stream_step(struct task_stream *stream)
{
	bool allows_plain = !stream->is_early && !stream->is_waiting && !stream->trace->net;
	struct event_sink input = stream->input;
	struct event events[BATCH];
	struct plain_run run;
	size_t count;

	if (stream->is_late)
		return false;
	if (allows_plain && input.put_run &&
	    task_reader_take_run(stream->reader, stream->trace->stop, &run)) {
		input.put_run(input.context, &run);
		note_plain(stream, run.count);
		return true;
	}
	count = task_reader_fill(stream->reader, events, BATCH);
	if (count > 1 && allows_plain && events[count - 1].time <= stream->trace->stop) {
		for (size_t i = 0; i < count; i++)
			input.put(input.context, &events[i]);
		note_plain(stream, count);
		return true;
	}
	for (size_t i = 0; i < count && !stream->is_late; i++)
		task_stream_put(stream, &events[i]);
	return count;
}

struct event task_stream_end(struct task_stream *stream)
{
	struct event end = { .time = stream->time,
			     .overhead = stream->overhead,
			     .kind = EVENT_EXIT };

	if (stream->is_waiting && !stream->is_late && stream->time > stream->wait_start)
		put_wait(stream, EVENT_EXIT, EXIT_UNOBSERVED, NULL);
	task_filter_amend_end(stream->filter, &end);
	task_filter_end(stream->filter);
	if (stream->reader)
		task_reader_end(stream->reader);
	vec_each(frame, &stream->early_frames)
		event_free_values(frame);
	vec_free(&stream->early_frames);
	free(stream);
	return end;
}

struct event task_stream_run(struct trace *trace, uint32_t task, struct event_sink output)
{
	struct task_stream *stream = task_stream_begin(trace, task, output);

	while (task_stream_step(stream))
		continue;
	return task_stream_end(stream);
}
