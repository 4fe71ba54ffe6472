/* Closes frames, and judges whether each one's end was seen when it happened. */
#pragma once

#include "user/record/frames/track.h"
#include "user/store/event.h"

/* Whether the observation must have come at once after the frame returned. */
bool exits_sees_return(struct track *track, const struct frame *frame,
		       const struct stack_observation *observation);

/* Whether `outer` returns right after its callee `frame`, with no hook of its own. */
bool frame_ends_caller(const struct frame *frame, const struct frame *outer);

/* Whether exits_sees_return() accounts for every frame that has ended by the observation. */
bool exits_sees_all_returns(struct track *track, const struct stack_observation *observation);

/* Closes those frames, and advances the track's time. Returns how many there were. */
size_t exits_close_ended(struct track *track, const struct stack_observation *observation);

/* Closes the innermost frames, until `count` are left on the stack in use; or just the one. */
void exits_close_to(struct track *track, size_t count, enum exit_manner manner);

static inline void exits_close_top(struct track *track, enum exit_manner manner)
{
	exits_close_to(track, track->stack->frames.count - 1, manner);
}

/* Closes the innermost frames while they are of functions that have lost their probes. */
void exits_close_dropped(struct track *track);

/* After a wait: marks the innermost frame as covered if its return got a probe meanwhile. */
void exits_cover_returns(struct track *track);

/* After probes were removed: marks the open frames whose return may no longer be seen, or all. */
void exits_uncover_returns(struct track *track, bool all);
