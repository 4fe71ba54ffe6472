/* Turns what the runtime's Python hook reports into frames, among a task's native ones. */
#pragma once

#include "bpf/runtime_abi.h"
#include "user/base/bytes.h"

struct task;
struct tasks;

/* What all tasks share. */
struct python;

struct python_frame {
	struct python_function *function;
	size_t place; /* of its frame on the task's stack; it has one only if it is shown */
	bool shown;
};

/* A zeroed one has run no Python. */
struct python_task {
	VEC(struct python_frame) frames;
	VEC(struct python_function *) found;
	byte_vec body; /* of the next message */
	bool is_starting; /* the interpreter has yet to reach the program's own code */
};

/* Turns the hook on; or returns NULL, unless the selection asks for Python. */
struct python *python_create(struct tasks *tasks, struct python_session *shared);
void python_free(struct python *python);

void python_take(struct python *python, struct task *task, const struct hook_record *record,
		 uint64_t time, uint64_t data);

/* At the end: says which interpreters were traced, and warns of those that could not be. */
void python_conclude(struct python *python);

void python_task_inherit(struct python_task *child, const struct python_task *parent);
void python_task_clear(struct python_task *task);
