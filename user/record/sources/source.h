/* Sources of notices, which work beside either engine. sources.c lists them. */
#pragma once

#include "user/record/engines/engine.h"
#include "user/record/tasks/side_event.h"

/* A source's functions all take what its open() gave. Those that may be NULL say so. */
struct source_type {
	/* Leaves *source NULL if the options do not ask for it. A failure ends the recording. */
	int (*open)(struct recorder *recorder, void **source);

	/*
	 * Follows a task and all that descend from it from now on: the program while it waits to
	 * exec, or else each thread of a process that is being attached to.
	 */
	int (*follow)(void *source, pid_t task, bool before_exec);

	/* Or NULL. A process is new, or its mappings have changed. Most often it is being held. */
	void (*see_code)(void *source, struct process *process);

	/* Or NULL. The process has ended, or tracing has. */
	void (*forget)(void *source, struct process *process);

	/* Appends all that has happened since the last call, in any order. It is called often. */
	void (*read)(void *source, notice_vec *notices);

	/* Says what was lost, with tasks_warn(), and puts back what it changed. */
	void (*close)(void *source);
};
