/*
 * Rebuilds a thread's calls from typed input. It reads no clock and looks into no process, so the
 * same input always gives the same events.
 */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* The track has no events until it is given a sink. It must stay where it is. */
void rebuilder_init(struct track *track, struct address_space *space);

/* Returns whether an INPUT_HIT began or ended any call, or an INPUT_SNAPSHOT was usable. */
bool rebuilder_take(struct track *track, const struct input *input);
void rebuilder_free(struct track *track);
