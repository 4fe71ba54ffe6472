/* Gives each task that runs the mcount runtime its stream, and ends that when the task exits. */
#pragma once

#include "user/record/engines/mcount/hook_records.h"
#include "user/record/engines/mcount/placeholders.h"
#include "user/record/host/exit_statuses.h"

#define RAN_ON_UNPATCHED "the new process or program ran on before it was patched"

struct task_registry {
	struct decoder decoder; /* first, so that on_fork() can cast it to the registry */
	/* Reads the BPF ring; and pushes to the streams what has come for them up to a time. */
	size_t (*read_events)(void *context);
	void (*dispatch_events)(void *context, uint64_t until);
	void *context;
	struct table by_task;
	struct workers *workers; /* NULL until several streams are behind */
	struct placeholders placeholders;
	struct table early_events; /* by id: side-band events of tasks that have no records yet */
	struct table without_records; /* the processes that have streams, but no records yet */
	struct exit_statuses statuses;
	bool has_task_events; /* the kernel reports forks and exits */
	bool has_statuses; /* and exit statuses, since the BPF programs are in use */
	bool attaches;
	bool has_runtime_started; /* the runtime has started in the program */
	index_vec gone_processes, gone_early_tasks;
	uint32_t live_writers; /* tasks that had a block, and lived, at the last check */
	uint64_t cutoff; /* what happened before this is known */
};

void registry_init(struct task_registry *registry, struct tasks *tasks);

/* A task's first block has been announced. */
void registry_add_block(struct task_registry *registry, uint32_t block);

/* The runtime has started in a new program. Ends the process's other tasks, and returns its one. */
struct task *registry_note_hello(struct task_registry *registry, uint32_t process);

/* Gives a new task its stream, unless its records have come first. */
struct task *registry_add_task(struct task_registry *registry, uint32_t id, uint32_t process,
			       uint32_t parent, uint64_t time);

/* For a task whose running process has been patched at this time. */
struct task *registry_attach_task(struct task_registry *registry, uint32_t id, uint32_t process,
				  uint64_t time);

/* As registry_note_hello(), for a program that the runtime is not in. */
void registry_note_exec(struct task_registry *registry, uint32_t process, uint64_t time,
			const char *name);

/* These queue an event. The first, which takes no values, also does so for an unknown task. */
void registry_push(struct task_registry *registry, const struct side_event *side);
void registry_push_known(struct task_registry *registry, const struct side_event *side);

/* Finds the tasks and processes that have gone without a record. Call it periodically. */
void registry_check(struct task_registry *registry);
void registry_end_exited(struct task_registry *registry);

/* With `all_exited`, ends every task; otherwise those that live on keep their frames open. */
void registry_free(struct task_registry *registry, bool all_exited, uint64_t end);
