/* A task's Python stack, and those of its frames that are shown among the native ones. */
#pragma once

#include "user/base/bytes.h"
#include "user/store/event.h"

struct task;
struct python_function;

struct python_frame {
	struct python_function *function;
	size_t place; /* of its frame on the task's stack; it has one only if it is shown */
	bool shown, unwound;
};

/* A zeroed one has run no Python. */
struct python_task {
	VEC(struct python_frame) frames;
	bool is_starting; /* the interpreter has yet to reach the program's own code */

	/* What the hook has sent ahead of its next message. */
	VEC(struct python_function *) found;
	byte_vec body;
};

/* These take the time, the values and the manner from the event. */
void python_frames_open(struct task *task, struct python_function *function, struct event entry);

/* Does nothing if no frame of the function is open. One without a line fits any of its name. */
void python_frames_close(struct task *task, const struct python_function *function,
			 struct event exit);

/* Likewise, for a call that an exception has ended. */
void python_frames_unwind(struct task *task, const struct python_function *function, uint64_t time);

/* Ends all but the outermost `kept` as not observed. */
void python_frames_abandon(struct task *task, size_t kept);

/* An entry, an exit, or a gap behind which no open frame can be trusted. */
void python_frames_apply(struct task *task, struct python_function *function, struct event event);

void python_task_inherit(struct python_task *child, const struct python_task *parent);
void python_task_clear(struct python_task *task);
