/* All traced tasks, and the path that their events take through the filter to the writer. */
#pragma once

#include "user/model/filter/filter.h"
#include "user/record/tasks/crashes.h"
#include "user/record/tasks/observer.h"
#include "user/record/tasks/sources.h"
#include "user/record/tasks/task.h"
#include "user/store/event_values/lifecycle.h"
#include "user/store/writer.h"

struct tasks {
	struct binaries *binaries;
	struct filter *filter;
	struct writer *writer;
	struct sources sources;
	observer_vec observers;
	struct table by_id, processes;
	struct table by_visible_id; /* those whose events have begun */
	struct table kernel_functions; /* by the text of their names: 1 more than their numbers */
	struct task *recent;
	bool started; /* the program has got through its exec, or the target has its probes */
	uint64_t lost, gaps;
	struct crashes crashes;
	bool has_calls; /* that have passed the filters */
	bool has_outline; /* samples choose the probes, and are the answer if they choose none */
	/* For lifecycle.c. */
	struct lifecycle_facts facts;
	bool has_begun; /* some process has */
	/* Or NULL. Queues an event for a task whose earlier records may not have been taken yet. */
	void (*put_later)(void *context, const struct side_event *side);
	void *context;
};

struct task *tasks_find(struct tasks *tasks, uint32_t id);

/* A task has no events until they are begun. Its process lasts until its last task is removed. */
struct task *tasks_add(struct tasks *tasks, uint32_t id, uint32_t process_id, pid_t visible_id);
void tasks_begin_events(struct tasks *tasks, struct task *task, uint64_t time, pid_t parent);
void tasks_end_events(struct tasks *tasks, struct task *task);
void tasks_remove(struct tasks *tasks, struct task *task);

/* The catalog's number for a frame in the kernel. */
uint32_t tasks_kernel_function(struct tasks *tasks, const char *name);

/* Does what --signal says for a signal, if anything. */
void tasks_obey_signal(struct tasks *tasks, int signal, uint64_t time);

/* Prints a warning about the trace on stderr, and keeps it for `info`. */
void tasks_warn(struct tasks *tasks, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Marks that calls may be missing from a task, and why. */
void tasks_mark_gap(struct tasks *tasks, struct task *task, const char *reason);

/* Marks a gap for a failure to instrument a task's process, unless that has ended. */
void tasks_mark_failure(struct tasks *tasks, struct task *task, int status);

/* Emits the events that are being held back, so that they survive if the recorder is killed. */
void tasks_flush(struct tasks *tasks, uint64_t now);
