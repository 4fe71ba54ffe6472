/* All the sources of notices that a recording uses, as one. */
#pragma once

#include <sys/types.h>

#include "user/record/tasks/side_event.h"

struct process;
struct recorder;
struct source_type;

struct open_source {
	const struct source_type *type;
	void *state;
};

struct sources {
	VEC(struct open_source) open;
	notice_vec notices; /* in the order of time; those before `next` have been taken */
	size_t next;
	uint64_t known; /* all that happened before this has been read */
};

/* These do for every source what source.h says. */
int sources_open(struct sources *sources, struct recorder *recorder);
int sources_follow(struct sources *sources, pid_t task, bool before_exec);
void sources_see_code(struct sources *sources, struct process *process);
void sources_forget(struct sources *sources, struct process *process);
void sources_read(struct sources *sources);
void sources_close(struct sources *sources);

/* The next notice that has been read, unless it is later than `until`. It lasts until the next
 * read. */
struct task_notice *sources_next(struct sources *sources, uint64_t until);
