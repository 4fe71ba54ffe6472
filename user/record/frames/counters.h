/* Makes events of what is read at calls and returns besides values: -W and the read= action. */
#pragma once

#include "user/record/frames/track.h"

/* For the top frame: just after its entry, and just before its exit. */
void counters_note_entry(struct track *track, const struct frame *frame);
void counters_note_exit(struct track *track, const struct frame *frame);
