#include "user/model/filter/time_filter.h"

#include "user/model/filter/net_clock.h"
#include "user/store/values.h"

static void pass(struct holding *holding, const struct event *event)
{
	if (!event->hidden || !holding->drops_hidden || !event_is_frame(event))
		holding->output.put(holding->output.context, event);
}

static void hold(struct holding *holding, const struct event *event)
{
	vec_push(&holding->held, *event);
	event_keep_values(vec_last(&holding->held));
}

/* Lets out the outermost `count` frames, and the notes directly inside them. */
static void release(struct holding *holding, size_t count)
{
	event_vec *held = &holding->held;
	size_t end =
		count < holding->frames.count ? holding->frames.items[count].position : held->count;

	for (; holding->first < end; holding->first++) {
		pass(holding, &held->items[holding->first]);
		event_free_values(&held->items[holding->first]);
	}
	holding->released = count;
	if (holding->first == held->count)
		holding->first = held->count = 0;
}

static void put_in_order(struct holding *holding, const struct event *note)
{
	if (holding->released < holding->frames.count)
		hold(holding, note);
	else
		pass(holding, note);
}

static void forget_switch(struct holding *holding)
{
	if (holding->is_switched)
		event_free_values(&holding->switch_out);
	holding->is_switched = false;
}

static void settle_switch(struct holding *holding)
{
	if (holding->is_switched)
		put_in_order(holding, &holding->switch_out);
	forget_switch(holding);
}

static bool has_lasted(const struct held_frame *frame, uint64_t now)
{
	return frame->is_eligible && now >= frame->start && now - frame->start >= frame->shortest;
}

void holding_advance(struct holding *holding, uint64_t now)
{
	for (size_t count = holding->frames.count; count > holding->released; count--)
		if (has_lasted(&holding->frames.items[count - 1], now))
			release(holding, count);
}

void holding_enter(struct holding *holding, const struct event *entry, uint64_t shortest,
		   bool is_eligible, bool is_certain)
{
	settle_switch(holding);
	vec_push(&holding->frames,
		 { event_clock(entry, holding->net), shortest, is_eligible, holding->held.count });
	hold(holding, entry);
	if (is_certain)
		release(holding, holding->frames.count);
}

/* A task keeps a name that it took in a call that is dropped, and what else is to last. */
static void drop_innermost(struct holding *holding)
{
	event_vec *held = &holding->held;
	size_t kept = vec_last(&holding->frames)->position;

	for (size_t i = kept; i < held->count; i++) {
		struct event *event = &held->items[i];

		if (!event_is_lasting(event)) {
			event->hidden = true;
			event_free_values(event);
		}
		if (event->kind == EVENT_TASK_NAME || event_is_lasting(event))
			held->items[kept++] = *event;
	}
	held->count = kept;
	if (--holding->frames.count == holding->released)
		release(holding, holding->released);
}

void holding_leave(struct holding *holding, const struct event *exit, bool is_eligible)
{
	struct held_frame *frame = vec_last(&holding->frames);
	bool is_unknown =
		!exit->hidden && (exit->manner == EXIT_UNOBSERVED || exit->manner == EXIT_REPLACED);

	settle_switch(holding);
	frame->is_eligible |= is_eligible;
	if (holding->released < holding->frames.count) {
		if (!has_lasted(frame, is_unknown ? UINT64_MAX : event_clock(exit, holding->net))) {
			drop_innermost(holding);
			return;
		}
		release(holding, holding->frames.count);
	}
	holding->released = --holding->frames.count;
	pass(holding, exit);
}

void holding_note(struct holding *holding, const struct event *note, uint64_t shortest)
{
	if (note->kind == EVENT_SWITCH_IN && holding->is_switched &&
	    note->time - holding->switch_out.time < shortest) {
		forget_switch(holding);
		return;
	}
	settle_switch(holding);
	if (note->kind == EVENT_SWITCH_OUT) {
		holding->switch_out = *note;
		event_keep_values(&holding->switch_out);
		holding->is_switched = true;
		return;
	}
	/* After a mark of loss, or the task's exit, the lengths of the open frames are unknown. */
	if (note->kind != EVENT_TASK_NAME && note->kind < EVENT_SWITCH_IN)
		release(holding, holding->frames.count);
	holding_advance(holding, event_clock(note, holding->net));
	put_in_order(holding, note);
}

bool holding_hide(struct holding *holding, size_t depth)
{
	if (depth < holding->released || holding->frames.items[depth].is_eligible)
		return false;
	holding->held.items[holding->frames.items[depth].position].hidden = true;
	return true;
}

void holding_end(struct holding *holding)
{
	settle_switch(holding);
	release(holding, holding->frames.count);
	vec_free(&holding->held);
	vec_free(&holding->frames);
}
