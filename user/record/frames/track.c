#include "user/record/frames/track.h"

void track_flush_import(struct track *track)
{
	if (track->has_pending_import)
		track->sink.put(track->sink.context, &track->pending_import);
	track->has_pending_import = false;
}

static void emit(struct track *track, struct event event)
{
	if (!track->sink.put)
		return;
	track_flush_import(track);
	event.time = track->kernel_time = track->time;
	event.overhead = track->kernel_overhead = track->overhead;
	track->sink.put(track->sink.context, &event);
}

void track_close_kernel_frames(struct track *track, size_t count, enum exit_manner manner)
{
	bool is_seen = manner != EXIT_UNOBSERVED;

	while (track->kernel_frames.count > count) {
		struct event exit = { is_seen ? track->time : track->kernel_time,
				      is_seen ? track->overhead : track->kernel_overhead,
				      .function = *vec_last(&track->kernel_frames),
				      .kind = EVENT_EXIT, .manner = manner };

		track->kernel_frames.count--;
		track->sink.put(track->sink.context, &exit);
	}
}

void track_emit(struct track *track, struct event event)
{
	if (track->kernel_frames.count && event_is_frame(&event))
		track_close_kernel_frames(track, 0, EXIT_UNOBSERVED);
	emit(track, event);
}

void track_emit_texts(struct track *track, struct event event, const char *name,
		      const char *details)
{
	struct value_builder *builder = &track->readings.builder;
	const char *texts[] = { name, details };

	track_flush_import(track);
	for (size_t i = 0; i < ARRAY_SIZE(texts) && texts[i]; i++)
		value_builder_add(builder, &(struct value){ VALUE_STRING, 8, .text = texts[i],
							    strlen(texts[i]) });
	event.values = value_builder_finish(builder);
	track_emit(track, event);
}

void track_mark_unwind(struct track *track, const char *name, const char *details)
{
	track_emit_texts(track,
			 (struct event){ .kind = EVENT_TOPIC_INSTANT, .topic = TOPIC_UNWIND }, name,
			 details);
}

void track_advance(struct track *track, uint64_t time)
{
	uint64_t passed = time > track->time ? time - track->time : 0;

	track->overhead += track->pending_overhead < passed ? track->pending_overhead : passed;
	track->pending_overhead = 0;
	track->time += passed;
}

void track_enter_kernel(struct track *track, struct event entry, uint64_t time)
{
	track_advance(track, time);
	vec_push(&track->kernel_frames, entry.function);
	emit(track, entry);
}

void track_leave_kernel(struct track *track, struct event exit, uint64_t time)
{
	size_t count = track->kernel_frames.count;

	while (count && track->kernel_frames.items[count - 1] != exit.function)
		count--;
	if (!count)
		return;
	track_close_kernel_frames(track, count, EXIT_UNOBSERVED);
	track_advance(track, time);
	track->kernel_frames.count--;
	emit(track, exit);
}
