/* The -t stage of a task's filter: holds each entry back until its frame has lasted long enough. */
#pragma once

#include "user/store/event.h"

struct time_filter {
	uint64_t shortest;
	bool net;
	struct event_sink output;
	event_vec held; /* from `first` on: an entry, then the entries and notes that followed it */
	size_t first;
};

/* The put() of a sink whose context is the filter. */
void time_filter_put(void *context, const struct event *event);

/* Lets out the frames that have lasted long enough by `now`. */
void time_filter_advance(struct time_filter *filter, uint64_t now);

/* Lets out the frames that are still open, whose length nobody knows, and frees the memory. */
void time_filter_end(struct time_filter *filter);
