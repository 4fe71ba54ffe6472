/* What the recorder's main loop and its engines know of each other. */
#pragma once

#include "user/record/host/bpf/bpf_session.h"
#include "user/record/host/relay.h"
#include "user/record/host/target.h"
#include "user/record/tasks/tasks.h"

struct recorder {
	char *path; /* of the program */
	char **arguments; /* of its first exec, if they are known */
	struct binary *program; /* NULL if a cgroup is attached to */
	struct target target; /* of no kind if the program is launched */
	bool chose_engine; /* uktrace chose it, and not the user */
	const struct engine_type *engine;
	struct bpf_session *bpf; /* the BPF programs, if the engine has loaded them */
	struct catalog catalog;
	struct binaries binaries;
	struct inheritance inheritance;
	struct launch launch;
	struct relay relay;
	struct child child;
	struct tasks tasks;
};

/* An engine's functions all take what its create() gave. */
struct engine_type {
	const struct instrumenter *instrumenter;
	/* May change what the program inherits. Sets *engine even if it fails. */
	int (*create)(struct recorder *recorder, void **engine);
	/* The program's process exists, but waits to exec; or else the target is to be found. */
	int (*start)(void *engine);
	/* Waits for work if `idle`, does some, and returns whether it has caught up. */
	bool (*work)(void *engine, bool idle);
	bool (*has_tasks)(void *engine);
	/* Reads the last events, detaches from tasks that live on, and reports what was lost. */
	void (*stop)(void *engine);
	/* Called after the tasks have been freed. */
	void (*destroy)(void *engine);
};

/* Waits for a signal or a descriptor, which may be -1. Then relays signals, and reaps the child. */
void recorder_wait(struct recorder *recorder, int fd, uint64_t longest);

/* Passes the sources' events up to a time to the tasks, whose own records must have been taken. */
void recorder_take_sources(struct recorder *recorder, uint64_t until);
