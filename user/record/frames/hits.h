/* Turns what the kernel reports about a task's position into calls and returns. */
#pragma once

#include "user/record/frames/track.h"
#include "user/record/tasks/side_event.h"

/* Returns whether the hit began or ended any call. */
bool hits_probe(struct task *task, struct probe probe, const struct hit_record *hit, size_t words);

/* Signals and page faults may come in the stretches that probes pass over. */
void hits_fault(struct task *task, const struct position_record *position);
void hits_signal(struct task *task, const struct position_record *position);

/* So may anything else that takes a task into the kernel. This closes the frames that have ended.
 */
void hits_interruption(struct task *task, const struct task_notice *notice);

void hits_reading(struct task *task, const struct reading_record *record);
void hits_lost(struct task *task, const struct lost_record *record);
