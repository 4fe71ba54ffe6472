/* A side-band event, as perf calls it: one that comes from neither probes nor hooks. */
#pragma once

#include "user/record/frames/input.h"
#include "user/record/tasks/merge.h"

enum side_kind {
	SIDE_EVENT, /* `event` goes among the task's calls */
	SIDE_PYTHON, /* it is the entry or exit of a Python function, or a gap among those */
	SIDE_FORK, /* of a process or a thread; `task` is the new one */
	SIDE_EXEC, /* the event's value is the text of the task's new name */
	SIDE_EXIT,
	SIDE_SIGNAL,
	SIDE_MAPPING, /* of the file at `path`, as code at `ip` */
};

struct side_event {
	struct event event; /* its time counts for every kind */
	uint64_t ip, sp; /* where the task's own code was interrupted; 0 if it was not */
	uint32_t task; /* its id in the recorder's PID namespace */
	uint32_t process; /* likewise, if perf's records are the source */
	uint32_t parent; /* of a fork */
	int number; /* a signal, or a wait status */
	uint8_t kind;
	struct event_origin origin;
	bool is_thread, is_handled;
	struct python_function *python;
	char *path;
};

/* Those in a queue own their values and paths. */
typedef MERGE(struct side_event) side_queue;

static inline void side_event_free(struct side_event *side)
{
	event_free_values(&side->event);
	free(side->path);
}

static inline void side_queue_free(side_queue *queue)
{
	for (struct side_event side; merge_take(queue, UINT64_MAX, &side);)
		side_event_free(&side);
	vec_free(queue);
}
