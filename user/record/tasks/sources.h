/* Sources of side-band events, which work beside any engine, and the set of those in use. */
#pragma once

#include "user/base/vec.h"
#include "user/record/tasks/process.h"
#include "user/record/tasks/side_event.h"

struct bpf_session;
struct tasks;

/* A source's functions all take what its open() gave. Those that may be NULL say so. */
struct source_type {
	/*
	 * Leaves *source NULL if the options do not ask for it. A failure ends the recording. `bpf`
	 * is NULL if the BPF programs are not loaded.
	 */
	int (*open)(struct tasks *tasks, struct bpf_session *bpf, void **source);
	/*
	 * Or NULL. Follows a task and all that descend from it from now on: the program while it
	 * waits to exec, or else each thread of a process that is being attached to.
	 */
	int (*follow)(void *source, pid_t task, bool before_exec);
	/* Or NULL. A process is new, or its mappings have changed. Most often it is being held. */
	void (*see_code)(void *source, struct process *process);
	/* Or NULL. The process has ended, or tracing has. */
	void (*forget)(void *source, struct process *process);
	/* Pushes all that has happened since the last call. It is called often. */
	void (*read)(void *source, side_queue *queue);
	/* Reports losses with tasks_warn(), and undoes any change to the system. */
	void (*close)(void *source);
};

struct open_source {
	const struct source_type *type;
	void *state;
};

struct sources {
	VEC(struct open_source) open;
	side_queue queue;
	uint64_t watermark; /* all that happened before this has been read */
};

/* These do for every open source what its type says. */
int sources_follow(struct sources *sources, pid_t task, bool before_exec);
void sources_see_code(struct sources *sources, struct process *process);
void sources_forget(struct sources *sources, struct process *process);
void sources_read(struct sources *sources);
void sources_close(struct sources *sources);

/* Takes the next event, unless it is later than `until`. The caller frees it. */
bool sources_take(struct sources *sources, uint64_t until, struct side_event *side);
