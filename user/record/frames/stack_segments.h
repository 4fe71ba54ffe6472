/*
 * A split stack is a chain of segments that lie anywhere in memory. Frames are ordered by their
 * addresses, so while a segment is in use, the frame that leads to it is moved to just above it.
 */
#pragma once

#include "user/record/frames/track.h"

/* Call this before a frame is opened. It may be the first on a new segment. */
void stack_segments_enter(struct track *track, const struct frame *frame);

/* Whether a stack pointer lies outside the segment in use, or above the first segment. */
bool stack_segments_rule_out(const struct track *track, uint64_t sp);

/* Leaves the segments that an observation is not on, and closes their frames. */
void stack_segments_follow(struct track *track, const struct stack_observation *observation);
