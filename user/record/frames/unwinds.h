/* Marks where exceptions and panics are thrown, and which frames they unwind. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* Takes an INPUT_UNWIND_STEP. If a probe saw the step, that is at `address` in its `binary`. */
void unwinds_take(struct track *track, const struct input *step, uint64_t address);

/* Takes an INPUT_UNWINDER_HIT. */
void unwinds_hit(struct track *track, const struct input *hit);
