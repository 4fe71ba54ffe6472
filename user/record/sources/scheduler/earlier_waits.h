/* The wait that a task was in when it was attached to, whose switch out was missed. */
#pragma once

#include "user/record/sources/scheduler/kernel_activity.h"

/* From a snapshot of a task that is away. As kernel_activity_translate(), at the given time. */
bool earlier_waits_translate(struct kernel_activity *kernel, const struct task *task,
			     struct task_activity *activity, const struct snapshot_record *snapshot,
			     uint64_t time, struct side_event *side);
