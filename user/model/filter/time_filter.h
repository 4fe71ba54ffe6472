/*
 * The stage of a task's filter that judges a call by how it turns out, as -t and -C do. An entry
 * is held back until its frame, or one inside it, has proved worth keeping.
 */
#pragma once

#include "user/store/event.h"

struct pending_frame {
	uint64_t start; /* on the clock of durations */
	uint64_t shortest; /* it must last this long, */
	bool is_eligible; /* and be this, unless a callee is kept */
	size_t position; /* of its entry among the held events */
};

struct time_filter {
	struct event_sink output;
	bool net;
	bool drops_hidden; /* frames, though only once they have had their effect on the others */
	VEC(struct pending_frame) frames; /* the open ones */
	size_t released; /* how many of them have been let out */
	event_vec pending; /* from `first` on */
	size_t first;
	struct event switch_out; /* held while `is_switched` */
	bool is_switched;
};

/* A frame that `is_certain` is let out at once, with its callers. */
void time_filter_enter(struct time_filter *filter, const struct event *entry, uint64_t shortest,
		       bool is_eligible, bool is_certain);

/* With `is_eligible`, the frame becomes so. */
void time_filter_leave(struct time_filter *filter, const struct event *exit, bool is_eligible);

/* Any other event. A wait that is shorter than `shortest` is dropped. */
void time_filter_put(struct time_filter *filter, const struct event *instant, uint64_t shortest);

/* Hides an open frame, given by its depth, if it is held back and not eligible. */
bool time_filter_hide(struct time_filter *filter, size_t depth);

/* Lets out the frames that have lasted long enough by `now`. */
void time_filter_advance(struct time_filter *filter, uint64_t now);

/* Lets out the frames that are still open, whose length nobody knows, and frees the memory. */
void time_filter_end(struct time_filter *filter);
