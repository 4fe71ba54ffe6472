/* Turns what hooks in a thread's own code report into calls and returns. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* Takes the inputs from INPUT_ENTRY to INPUT_INNER_EXIT. */
void hooks_take(struct track *track, const struct input *input);

/* Takes an INPUT_JUMP. It concerns the frame that jumps, and those that have jumped to it. */
void hooks_take_jump(struct track *track, const struct input *input);

/* An interpreter's frames lie among the native ones, but have no place on the machine's stack. */
void hooks_enter_interpreted(struct track *track, const struct input *input);
void hooks_leave_interpreted(struct track *track, const struct input *input);
