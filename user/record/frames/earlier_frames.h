/* The calls that a thread was already in when tracing began. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* Takes an INPUT_SNAPSHOT, in a track with no frames. False if another snapshot is needed. */
bool earlier_frames_open(struct track *track, const struct input *input);
