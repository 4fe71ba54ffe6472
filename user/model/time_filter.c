#include "user/model/time_filter.h"

#include "user/model/net_clock.h"

static void let_out(struct time_filter *filter, size_t end)
{
	event_vec *held = &filter->held;

	for (; filter->first < end; filter->first++)
		filter->output.put(filter->output.context, &held->items[filter->first]);
	/* A recursion that only ever deepens never empties the queue. */
	if (filter->first && 2 * filter->first >= held->count) {
		held->count -= filter->first;
		memmove(held->items, held->items + filter->first,
			held->count * sizeof(*held->items));
		filter->first = 0;
	}
}

static bool must_wait(const struct time_filter *filter, const struct event *event, uint64_t now)
{
	uint64_t start = event_clock(event, filter->net);

	return (event->kind == EVENT_ENTRY || (event->kind == EVENT_SWITCH_OUT && !event->hidden &&
					       event == vec_last(&filter->held))) &&
	       (now < start || now - start < filter->shortest);
}

void time_filter_advance(struct time_filter *filter, uint64_t now)
{
	size_t end = filter->first;

	while (end < filter->held.count && !must_wait(filter, &filter->held.items[end], now))
		end++;
	let_out(filter, end);
}

/* The notes inside the frame stay, since a task keeps a name that it took in a short call. */
static void drop_innermost_frame(struct time_filter *filter)
{
	struct event *end = filter->held.items + filter->held.count, *entry = end - 1;

	for (; entry->kind != EVENT_ENTRY; entry--)
		entry->hidden = true;
	memmove(entry, entry + 1, (end - entry - 1) * sizeof(*entry));
	filter->held.count--;
}

/* Whether the event shows that the open frames' lengths are unknown, or needs them as context. */
static bool overrides_threshold(const struct event *event)
{
	switch (event->kind) {
	case EVENT_ENTRY:
		return event->manner == ENTRY_INHERITED;
	case EVENT_EXIT:
		return !event->hidden &&
		       (event->manner == EXIT_UNOBSERVED || event->manner == EXIT_REPLACED);
	case EVENT_TASK_NAME:
	case EVENT_SWITCH_OUT:
	case EVENT_SWITCH_IN:
		return false;
	default:
		return true;
	}
}

/* Only an entry holds up the queue, or else a switch at its very end. */
static bool holds_entry(const struct time_filter *filter)
{
	return filter->held.count && filter->held.items[filter->first].kind == EVENT_ENTRY;
}

static bool ends_short_wait(const struct time_filter *filter, const struct event *switch_in)
{
	return filter->held.count && vec_last(&filter->held)->kind == EVENT_SWITCH_OUT &&
	       switch_in->time - vec_last(&filter->held)->time < filter->shortest;
}

void time_filter_put(void *context, const struct event *event)
{
	struct time_filter *filter = context;

	time_filter_advance(filter, event_clock(event, filter->net));
	if (overrides_threshold(event)) {
		vec_push(&filter->held, *event);
		let_out(filter, filter->held.count);
	} else if (event->kind == EVENT_EXIT && holds_entry(filter)) {
		drop_innermost_frame(filter);
	} else if (event->kind == EVENT_SWITCH_IN && ends_short_wait(filter, event)) {
		filter->held.count--;
	} else {
		vec_push(&filter->held, *event);
	}
	time_filter_advance(filter, event_clock(event, filter->net));
}

void time_filter_end(struct time_filter *filter)
{
	let_out(filter, filter->held.count);
	vec_free(&filter->held);
}
