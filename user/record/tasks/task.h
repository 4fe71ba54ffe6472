/* A traced thread, and the functions that pass input to its rebuilder. */
#pragma once

#include <stdio.h>

#include "bpf/abi.h"
#include "user/record/frames/rebuilder.h"
#include "user/record/tasks/capture.h"
#include "user/record/tasks/observer.h"
#include "user/record/tasks/process.h"
#include "user/record/tasks/side_event.h"
#include "user/store/writer.h"

struct python_frame {
	struct python_function *function;
	size_t place; /* of its frame on the task's stack; it has one only if it is shown */
	bool shown;
};

struct task {
	struct track track;
	struct process *process;
	uint32_t id;
	pid_t visible_id; /* in the recorder's PID namespace */
	char name[COMM_SIZE];
	bool has_begun; /* its lifecycle events have said so, and have not ended it */
	VEC(struct python_frame) python; /* see python_frames.h */
	bool is_starting_python; /* the interpreter has yet to reach the program's own code */
	uint32_t number; /* in the catalog */
	struct task_writer *writer;
	const observer_vec *observers;
	struct event_sink output; /* of its filter */
	bool has_calls; /* that have passed the filter */
};

/* Whether its events have begun. */
static inline bool task_is_traced(const struct task *task)
{
	return task->track.sink.put;
}

/* As rebuilder_take(). */
static inline bool task_take(struct task *task, const struct input *input)
{
	if (task->process->binaries->capture)
		capture_input(task->process->binaries->capture, &task->track, input);
	return rebuilder_take(&task->track, input);
}

/* task_take() with a struct input of these members. */
#define task_input(task, ...) task_take(task, &(struct input){ __VA_ARGS__ })

/* Takes a SIDE_EVENT, which must be no earlier than the task's input so far. */
static inline void task_take_event(struct task *task, const struct side_event *side)
{
	task_input(task, INPUT_EVENT, side->event.time, side->sp, side->ip, .event = side->event,
		   .origin = side->origin);
}

static inline void task_set_name(struct task *task, const char *name)
{
	snprintf(task->name, sizeof(task->name), "%s", name);
}
