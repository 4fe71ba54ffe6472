/* Adds to hotspots what stacks show inside the innermost probed call. */
#pragma once

#include "user/model/waits/hotspots.h"
#include "user/model/waits/stack_history.h"

/* Each goes below the calls that were last added to the hotspots. `inner` is the innermost, or
 * NULL. */
struct unprobed_frames {
	const struct stack_history *stacks;
	struct hotspots *hotspots;
	uint32_t task;
	const struct open_call *inner;
};

/* The samples after `from`, up to and including `to`. */
void unprobed_frames_add_samples(const struct unprobed_frames *frames, uint64_t from, uint64_t to);

/* The stack of the sleep that began at `start`, for so much of its time. */
void unprobed_frames_add_wait(const struct unprobed_frames *frames, uint64_t start, uint64_t time);
