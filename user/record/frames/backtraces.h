/* The backtrace action: takes the real stack where a function is entered, and stores its frames. */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/frames/input.h"
#include "user/record/frames/track.h"
#include "user/symbols/stack_walk.h"

/* These take an INPUT_STACK_COPY and an INPUT_BACKTRACE, which precede their call's entry. */
void backtraces_take_copy(struct track *track, const struct input *input);
void backtraces_take_walk(struct track *track, const struct input *input);

/* Walks the stack that `read` gives, as deep as any trigger asks. True if it reached the end. */
bool backtraces_walk(const struct address_space *space, const struct registers *registers,
		     bool (*read)(void *context, uint64_t address, uint64_t *word), void *context,
		     stack_frame_vec *frames);

/* Just after the entry of the top frame, which has RESULT_STACK among its counters. */
void backtraces_note_entry(struct track *track, const struct frame *frame,
			   const struct event *entry);
void backtraces_free(struct backtraces *backtraces);
