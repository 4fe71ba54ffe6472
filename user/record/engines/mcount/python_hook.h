/* Turns what the runtime's Python hook reports into frames, among a task's native ones. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/record/sources/python/python_functions.h"
#include "user/record/tasks/tasks.h"

/* What a task's hook has sent ahead of its next message. */
struct python_message_parts {
	VEC(struct python_function *) found;
	byte_vec body;
};

/* What all tasks share. */
struct python;

/* Turns the hook on; or returns NULL, unless the selection asks for Python. */
struct python *python_create(struct tasks *tasks, struct python_session *shared);
void python_free(struct python *python);

void python_take(struct python *python, struct task *task, struct python_message_parts *parts,
		 const struct hook_record *record, uint64_t time, uint64_t data);

/* At the end: says which interpreters were traced, and warns of those that could not be. */
void python_report(struct python *python);
