/* Holds an event back for a moment, where the order of stamps is not the order that it belongs in.
 */
#pragma once

#include "user/record/tasks/side_event.h"

/*
 * Emits a notice's event at the task's time. A remark from a function whose entry has yet to be
 * seen waits for that. A switch out lets the tracepoints of the switch itself go first.
 */
void postponed_emit(struct task *task, const struct task_notice *notice);

/* Lets out what has been waiting since before `time`. */
void postponed_release(struct task *task, uint64_t time);
void postponed_free(struct task *task);
