/* Makes events of what is read at calls and returns besides values: -W and the read= action. */
#pragma once

#include "user/record/frames/track.h"

/* For the top frame: just after its entry, and just before its exit. */
void counters_note_entry(struct task *task, const struct frame *frame);
void counters_note_exit(struct task *task, const struct frame *frame);

/* Once, for the program: says what cannot be read here. Fails if that would go unsaid otherwise. */
int counters_check(const struct selection *selection, const struct plan *plan);
