/*
 * Puts the begins and ends of processes and threads, forks, execs, libraries and signals among the
 * tasks' events, at each task's present time. Whatever an engine misses, each begin gets one end.
 */
#pragma once

#include <sys/types.h>

#include "user/base/table.h"
#include "user/store/event_values/lifecycle.h"

/* In place of a wait status. */
#define ENDING_UNKNOWN (-1)
#define ENDING_BY_EXEC (-2)
#define ENDING_UNTRACED (-3) /* tracing ended first */

struct task;

/* A zeroed one is empty. */
struct lifecycle {
	struct table processes; /* by visible id */
	struct table members; /* the process of each task that has begun, by the task's address */
	struct lifecycle_facts facts;
	bool has_begun; /* some process has */

	/* Or NULL. For an engine whose tasks may be ahead of their events when libraries change. */
	void (*put_later)(void *context, struct task *task, const uint8_t *values);
	void *context;
};

/* The values of an event, valid until the next call. NULL for a signal that does nothing. */
const uint8_t *lifecycle_describe_fork(struct lifecycle *lifecycle, pid_t child);
const uint8_t *lifecycle_describe_signal(struct lifecycle *lifecycle, const struct task *task,
					 int signal, bool is_handled);
void lifecycle_emit(struct task *task, const uint8_t *values);

/* A new thread or process. The ids are those of the task that made it, or 0 if unknown. */
void lifecycle_begin(struct lifecycle *lifecycle, struct task *task, pid_t parent,
		     pid_t parent_process);

/* A task of a process that was running when tracing began. */
void lifecycle_attach(struct lifecycle *lifecycle, struct task *task);

/*
 * A task has execed, and is its process's only one. `is_held` says that it has not run on, so that
 * /proc still shows the new program. A thread's former self must have ended with ENDING_BY_EXEC.
 */
void lifecycle_exec(struct lifecycle *lifecycle, struct task *task, const char *name, bool is_held);

/* The same, for an engine that knows the program otherwise. What it does not know is NULL. */
void lifecycle_exec_of(struct lifecycle *lifecycle, struct task *task, const char *name,
		       const char *path, char **arguments);

/* Compares the libraries of a task's process with those that it had. */
void lifecycle_see_libraries(struct lifecycle *lifecycle, struct task *task);

/* For an engine that hears of mappings only after the fact. A file that it has is no news. */
void lifecycle_add_library(struct lifecycle *lifecycle, struct task *task, const char *path,
			   uint64_t address);

/* Whether its process would end with it. */
bool lifecycle_is_last(const struct lifecycle *lifecycle, const struct task *task);

/* `status` counts for the process if this is its last task. Later calls for the task do nothing. */
void lifecycle_end(struct lifecycle *lifecycle, struct task *task, int status);

void lifecycle_free(struct lifecycle *lifecycle);
