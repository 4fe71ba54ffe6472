/*
 * Holds the program's tasks at fork and exec until their probes are in, with ptrace: unlike a stop
 * signal, its stops end by themselves if uktrace dies.
 */
#pragma once

#include <sys/resource.h>

#include "user/record/bpf/interruptions.h"
#include "user/record/bpf/kernel.h"
#include "user/record/tasks.h"

struct stops {
	struct kernel *kernel; /* without this or `see`, only the program's end is waited for */
	struct tasks *tasks;
	struct table seized; /* by visible id */
	struct table parked; /* likewise: the signals that they sent themselves in order to stop */
	struct interruptions interruptions;
	size_t leaving; /* how many of those are to be let go at their next stop */

	/*
	 * Or NULL. Tasks then stop at each system call too, and this hears of every stop and end.
	 * If it returns false for a system call or a birth, the task waits for stops_resume().
	 */
	bool (*see)(void *seer, pid_t task, int status);
	void *seer;

	pid_t program;
	bool program_stopped, program_ended;
	int wait_status;
	struct rusage usage;
};

/* False if the system forbids it, or something else is tracing the program. */
bool stops_seize(struct stops *stops, pid_t task);

/* Deals with every task that has stopped or ended. It drains the ring. */
void stops_handle(struct stops *stops);
void stops_resume(struct stops *stops, pid_t task, int status);

/* A task is about to stop for a signal that it is not to get. */
void stops_expect(struct stops *stops, pid_t task, int signal);

/* Asks a task, or all, to stop and be let go; its children from then on are not held. */
void stops_let_go(struct stops *stops, pid_t task);
void stops_let_go_all(struct stops *stops);
bool stops_is_leaving(const struct stops *stops, pid_t task);

void stops_free(struct stops *stops);
