/* What the recorder's main loop and its two engines know of each other. */
#pragma once

#include "user/record/host/relay.h"
#include "user/record/host/target.h"
#include "user/record/tasks/tasks.h"

struct recorder {
	char *path; /* of the program */
	char **arguments; /* of its first exec, under --lifecycle-only; NULL for a script */
	struct binary *program; /* NULL if a cgroup is attached to */
	struct target target; /* of no kind if the program is launched */
	bool chose_engine; /* as against the user */
	struct bpf_session *bpf; /* the BPF programs, if either engine has loaded them */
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
	/* May change what the program inherits. Sets *engine even if it fails. */
	int (*create)(struct recorder *recorder, void **engine);

	/* The program's process exists, but waits to exec; or else the target is to be found. */
	int (*adopt)(void *engine);

	/* Waits for work if `idle`, does some, and returns whether it has caught up. */
	bool (*work)(void *engine, bool idle);

	bool (*has_tasks)(void *engine);

	/* Takes the last events in, lets go of tasks that live on, and notes what was lost. */
	void (*stop)(void *engine);

	/* Called after the tasks have been freed. */
	void (*destroy)(void *engine);
};

extern const struct engine_type bpf_engine, mcount_engine, no_engine, perf_engine;

/* Waits for a descriptor, which may be -1, or a signal; then sees to signals and child processes.
 */
void recorder_wait(struct recorder *recorder, int fd, uint64_t longest);
