/* The tasks that run the mcount runtime, from their first record to their exit. */
#pragma once

#include "user/record/engines/mcount/hook_records.h"
#include "user/record/host/exit_statuses.h"

struct streams {
	struct decoder decoder; /* first, so that its callback finds the rest */
	/* Reads the BPF ring; and pushes to the streams what has come for them up to a time. */
	size_t (*read_events)(void *context);
	void (*hand_out_events)(void *context, uint64_t until);
	void *context;
	struct table by_task;
	struct table forks; /* by number: stand-ins that keep the parent's frames for the child */
	struct table keepers; /* by process: stand-ins that keep it while it has no known task */
	struct table strangers; /* by id: side-band events of tasks that have no records yet */
	struct table unheard; /* the processes that have streams, but no records yet */
	struct exit_statuses statuses;
	bool has_task_events; /* the kernel says when tasks are born and exit */
	bool has_statuses; /* and how, for the BPF programs are in use */
	bool is_greeted; /* the runtime has started in the program */
	index_vec gone_processes, gone_strangers;
	uint32_t stand_ins;
	uint32_t live_writers; /* tasks that had a block, and lived, at the last check */
	size_t kept_frames; /* in `forks` */
	uint64_t cutoff; /* what happened before this is known */
};

void streams_init(struct streams *streams, struct tasks *tasks);

/* A task's first block has been announced. */
void streams_add(struct streams *streams, uint32_t block);

/* A program has started in a process, whose earlier tasks are gone. Returns its one task. */
struct task *streams_greet(struct streams *streams, uint32_t process);

/* Gives a new task its stream, unless its records have come first. */
struct task *streams_bear(struct streams *streams, uint32_t id, uint32_t process, uint32_t parent,
			  uint64_t time);

/* As streams_greet(), for a program that the runtime is not in. */
void streams_note_exec(struct streams *streams, uint32_t process, uint64_t time, const char *name);

struct task *streams_task(struct streams *streams, uint32_t id);

/* The first keeps an event, which can have no values, even for a task that has no stream yet. */
void streams_push(struct streams *streams, const struct side_event *side);
void streams_push_known(struct streams *streams, const struct side_event *side);

/* Asks the kernel which tasks are left. */
void streams_check(struct streams *streams);
void streams_end_exited(struct streams *streams);

/* Returns how many records were taken. */
size_t streams_drain(struct streams *streams, uint64_t cutoff);

/* With `all_exited`, ends every task; otherwise those that live on keep their frames open. */
void streams_free(struct streams *streams, bool all_exited);
