/* The backtrace action: takes the real stack where a function is entered, and stores its frames. */
#pragma once

#include "user/record/frames/track.h"

/* Under the bpf engine: a piece of a copy, which comes before the hit that it is for. */
void backtraces_take_copy(struct task *task, const struct stack_record *record, size_t size);

/* Under the mcount engine: walks the stack of a task that waits. Returns the number of the walk. */
uint64_t backtraces_walk_waiting(struct task *task, const void *registers);

/* Just after the entry of the top frame, which has RESULT_STACK among its counters. */
void backtraces_note_entry(struct task *task, const struct frame *frame, const struct event *entry);

void backtraces_free(struct backtraces *backtraces);
