/* Turns probe hits, and the places where a thread entered the kernel, into calls and returns. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/frames/track.h"

/* Returns whether the hit began or ended any call. */
bool hits_probe(struct track *track, const struct input *hit);

/* Takes an INPUT_PROBES_REMOVED. */
void hits_note_removals(struct track *track, bool uncovers_all);

/* A page fault or a signal may come between a call or a return and the probe that reports it. */
void hits_fault(struct track *track, const struct input *fault);
void hits_signal(struct track *track, const struct input *signal);

/* Likewise any other kernel event. Closes the frames that had ended by then. */
void hits_interruption(struct track *track, const struct input *event);

/* At a thread's exit: closes the frames that may have returned with no hit to show it. */
void hits_close_unwatched(struct track *track, uint64_t sp);
