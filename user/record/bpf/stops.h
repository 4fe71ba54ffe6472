/* Whether the launched program has stopped or ended. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct stops {
	pid_t program; /* or 0 */
	bool program_stopped, program_ended;
	int wait_status;
	struct rusage usage;
};

/* Brings that up to date, after a SIGCHLD. */
void stops_handle(struct stops *stops);
