/*
 * The filter stage for -t and -C, which depend on how a call turns out. An entry is deferred until
 * its frame, or one inside it, is known to pass.
 */
#pragma once

#include "user/store/event.h"

struct pending_frame {
	uint64_t start; /* as event_clock() gives it */
	uint64_t shortest; /* the -t that applies to it */
	bool is_eligible; /* it passes -C; a frame with a callee that passes needs neither */
	size_t position; /* of its entry in `pending` */
};

struct time_filter {
	struct event_sink output;
	bool net;
	bool drops_hidden; /* hidden frames still decide about their callers, but are not emitted */
	VEC(struct pending_frame) frames; /* the open ones */
	size_t released; /* how many of them have been emitted */
	event_vec pending; /* from `first` on */
	size_t first;
	struct event switch_out; /* deferred while `is_switched`, until the wait has ended */
	bool is_switched;
};

/* With `is_certain`, the frame and its callers are emitted at once. */
void time_filter_enter(struct time_filter *filter, const struct event *entry, uint64_t shortest,
		       bool is_eligible, bool is_certain);

/* With `is_eligible`, the frame becomes eligible at its exit. */
void time_filter_leave(struct time_filter *filter, const struct event *exit, bool is_eligible);

/* Takes any event but an entry or an exit. A wait shorter than `shortest` is dropped. */
void time_filter_put(struct time_filter *filter, const struct event *instant, uint64_t shortest);

/* Hides the open frame at `depth` if it is deferred and not eligible. Returns whether it did. */
bool time_filter_hide(struct time_filter *filter, size_t depth);

/* Emits the deferred frames that have lasted long enough by `now`. */
void time_filter_advance(struct time_filter *filter, uint64_t now);

/* Emits the frames that are still open, since their length is unknown, and frees the memory. */
void time_filter_end(struct time_filter *filter);
