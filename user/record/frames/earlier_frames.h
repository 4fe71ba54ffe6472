/* The calls that a task was already in when tracing began. */
#pragma once

#include "user/record/tasks/tasks.h"

/* Opens their frames in a task that has none. False if that takes a later snapshot. */
bool earlier_open_frames(struct tasks *tasks, struct task *task,
			 const struct snapshot_record *snapshot);
