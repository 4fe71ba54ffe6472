/* Whether the launched program, uktrace's child, has stopped or ended. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* or 0 */
	bool is_stopped, has_ended;
	int wait_status;
	struct rusage usage;
};

/* Brings that up to date, after a SIGCHLD. */
void child_update(struct child *child);
