/* Delays events whose timestamps would put them in the wrong place among the calls. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/*
 * Emits an INPUT_EVENT at the track's time. An instant event from a function whose entry has yet to
 * be seen waits for that. A switch out lets the tracepoints of the switch itself go first.
 */
void postponed_emit(struct track *track, const struct input *input);

/* Emits what has been waiting since before `time`. */
void postponed_release(struct track *track, uint64_t time);
void postponed_free(struct track *track);
