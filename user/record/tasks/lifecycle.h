/*
 * The lifecycle of tasks and processes under any engine: forks, execs, libraries, signals and
 * exits. Each call updates the tasks and emits lifecycle events among their calls. Every begin
 * event gets one end event, even if the engine has missed it.
 */
#pragma once

#include "user/record/tasks/task.h"
#include "user/record/tasks/tasks.h"

/* In place of a wait status, beside ENDING_UNKNOWN. */
#define ENDING_BY_EXEC (-2)
#define ENDING_UNTRACED (-3) /* tracing ended first */

/* Call this once a new thread or process has been added. Begins the child's events. */
void lifecycle_fork(struct tasks *tasks, struct task *parent, struct task *child, uint64_t time);

/* For a new task whose fork was not reported. Its events must have begun. */
void lifecycle_find(struct tasks *tasks, struct task *task, uint32_t parent_process);

/* Begins the events of a task that was running when tracing began. */
void lifecycle_attach(struct tasks *tasks, struct task *task, uint64_t time);

/* Gives the first task of a forked process the frames that its parent had. */
void lifecycle_inherit_frames(struct task *child, const struct task *parent);

/* At an exec: ends the task's frames. The three below then describe the new program. */
void lifecycle_exec(struct task *task, uint64_t time);

/* The kernel gives the leader's ids to a thread that execs. Its events end, and begin anew. */
void lifecycle_become_leader(struct tasks *tasks, struct task *task, uint32_t id, uint64_t time);

/* `is_held` says that the task has not run on, so that /proc still shows the new program. */
void lifecycle_see_program(struct tasks *tasks, struct task *task, bool is_held);

/* For a program that cannot be read from /proc. What is not known is NULL. */
void lifecycle_name_program(struct tasks *tasks, struct task *task, const char *path,
			    char **arguments);

/* Scans a task's process for loaded and unloaded code. Marks a gap if that fails. */
void lifecycle_scan(struct tasks *tasks, struct task *task);

/* For a mapping that is reported after the fact. Ignores a file that the process has already. */
void lifecycle_add_library(struct tasks *tasks, struct task *task, const char *path,
			   uint64_t address);

/* The time is 0 if another task has renamed this one. A name from an exec is hidden. */
void lifecycle_rename(struct task *task, uint64_t time, const char *name, bool is_hidden);

/* A signal is delivered. A time of 0 means the task's current time. */
void lifecycle_signal(struct tasks *tasks, struct task *task, uint64_t time, int signal,
		      bool is_handled);

/* Whether its process would end with it. */
static inline bool lifecycle_is_last(const struct task *task)
{
	return task->has_begun && task->process->life.tasks == 1;
}

/* Ends and removes a task. `status` counts only for a process's last. For `sp` see INPUT_EXIT. */
void lifecycle_exit(struct tasks *tasks, struct task *task, uint64_t time, uint64_t sp, int status);

/* Ends the tasks that are left, with their frames open. */
void lifecycle_end_all(struct tasks *tasks);
