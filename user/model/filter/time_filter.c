#include "user/model/filter/time_filter.h"

#include "user/model/filter/net_clock.h"
#include "user/store/values.h"

static void pass(struct time_filter *filter, const struct event *event)
{
	if (!event->hidden || !filter->drops_hidden || !event_is_frame(event))
		filter->output.put(filter->output.context, event);
}

static void defer(struct time_filter *filter, const struct event *event)
{
	vec_push(&filter->pending, *event);
	event_keep_values(vec_last(&filter->pending));
}

/* Emits the entries of the outermost `count` frames, and the instant events directly in them. */
static void release(struct time_filter *filter, size_t count)
{
	event_vec *pending = &filter->pending;
	size_t end = count < filter->frames.count ? filter->frames.items[count].position :
						    pending->count;

	for (; filter->first < end; filter->first++) {
		pass(filter, &pending->items[filter->first]);
		event_free_values(&pending->items[filter->first]);
	}
	filter->released = count;
	if (filter->first == pending->count)
		filter->first = pending->count = 0;
}

static void put_in_order(struct time_filter *filter, const struct event *instant)
{
	if (filter->released < filter->frames.count)
		defer(filter, instant);
	else
		pass(filter, instant);
}

static void forget_switch(struct time_filter *filter)
{
	if (filter->is_switched)
		event_free_values(&filter->switch_out);
	filter->is_switched = false;
}

static void settle_switch(struct time_filter *filter)
{
	if (filter->is_switched)
		put_in_order(filter, &filter->switch_out);
	forget_switch(filter);
}

static bool has_lasted(const struct pending_frame *frame, uint64_t now)
{
	return frame->is_eligible && now >= frame->start && now - frame->start >= frame->shortest;
}

void time_filter_advance(struct time_filter *filter, uint64_t now)
{
	for (size_t count = filter->frames.count; count > filter->released; count--)
		if (has_lasted(&filter->frames.items[count - 1], now))
			release(filter, count);
}

void time_filter_enter(struct time_filter *filter, const struct event *entry, uint64_t shortest,
		       bool is_eligible, bool is_certain)
{
	settle_switch(filter);
	vec_push(&filter->frames,
		 { event_clock(entry, filter->net), shortest, is_eligible, filter->pending.count });
	defer(filter, entry);
	if (is_certain)
		release(filter, filter->frames.count);
}

/* Drops a call that was too short, but for the task's renamings and lasting events inside it. */
static void drop_innermost(struct time_filter *filter)
{
	event_vec *pending = &filter->pending;
	size_t kept = vec_last(&filter->frames)->position;

	for (size_t i = kept; i < pending->count; i++) {
		struct event *event = &pending->items[i];

		if (!event_is_lasting(event)) {
			event->hidden = true;
			event_free_values(event);
		}
		if (event->kind == EVENT_TASK_NAME || event_is_lasting(event))
			pending->items[kept++] = *event;
	}
	pending->count = kept;
	if (--filter->frames.count == filter->released)
		release(filter, filter->released);
}

void time_filter_leave(struct time_filter *filter, const struct event *exit, bool is_eligible)
{
	struct pending_frame *frame = vec_last(&filter->frames);
	bool is_unknown =
		!exit->hidden && (exit->manner == EXIT_UNOBSERVED || exit->manner == EXIT_REPLACED);

	settle_switch(filter);
	frame->is_eligible |= is_eligible;
	if (filter->released < filter->frames.count) {
		if (!has_lasted(frame, is_unknown ? UINT64_MAX : event_clock(exit, filter->net))) {
			drop_innermost(filter);
			return;
		}
		release(filter, filter->frames.count);
	}
	filter->released = --filter->frames.count;
	pass(filter, exit);
}

void time_filter_put(struct time_filter *filter, const struct event *instant, uint64_t shortest)
{
	if (instant->kind == EVENT_SWITCH_IN && filter->is_switched &&
	    instant->time - filter->switch_out.time < shortest) {
		forget_switch(filter);
		return;
	}
	settle_switch(filter);
	if (instant->kind == EVENT_SWITCH_OUT) {
		filter->switch_out = *instant;
		event_keep_values(&filter->switch_out);
		filter->is_switched = true;
		return;
	}
	/* After a mark of loss, or the task's exit, the lengths of the open frames are unknown. */
	if (instant->kind != EVENT_TASK_NAME && instant->kind < EVENT_SWITCH_IN)
		release(filter, filter->frames.count);
	time_filter_advance(filter, event_clock(instant, filter->net));
	put_in_order(filter, instant);
}

bool time_filter_hide(struct time_filter *filter, size_t depth)
{
	if (depth < filter->released || filter->frames.items[depth].is_eligible)
		return false;
	filter->pending.items[filter->frames.items[depth].position].hidden = true;
	return true;
}

void time_filter_end(struct time_filter *filter)
{
	settle_switch(filter);
	release(filter, filter->frames.count);
	vec_free(&filter->pending);
	vec_free(&filter->frames);
}
