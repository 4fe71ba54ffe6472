/* A task's Python stack, and those of its frames that are shown among the native ones. */
#pragma once

#include "user/record/sources/python/python_functions.h"
#include "user/record/tasks/task.h"

/* These take the time, the values and the manner from the event. */
void python_frames_open(struct task *task, struct python_function *function, struct event entry);

/* Does nothing if no frame of the function is open. One without a line fits any of its name. */
void python_frames_close(struct task *task, const struct python_function *function,
			 struct event exit, bool is_unwound);

/* Ends all but the outermost `kept` as not observed. */
void python_frames_abandon(struct task *task, size_t kept);

/* Takes a SIDE_PYTHON: an entry, an exit, or a gap behind which no open frame can be trusted. */
void python_frames_take(struct task *task, const struct side_event *side);
