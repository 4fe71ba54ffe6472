/*
 * The tasks that uktrace ptraces at this moment. Each was seized while it was held, and so in no
 * system call, and is let go when the reason has passed. Only one thread may seize and step them.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "bpf/abi.h"
#include "user/base/table.h"

struct tracees {
	struct table by_id; /* by visible id */
	pid_t program; /* uktrace's own child, which is for the main thread to reap */
};

/* Only seizes a task, which need not be held. The caller deals with its stops. */
bool tracees_seize(struct tracees *tracees, pid_t task, long options);

/* Makes a held task stop before its next instruction. */
bool tracees_park(struct tracees *tracees, pid_t task, struct hold_key hold);

/* Returns the task that was parked in this hold, or 0. */
pid_t tracees_find_parked(const struct tracees *tracees, struct hold_key hold);

/*
 * Follows a held task through the fork or exec that it is about to make with this stack pointer.
 * The new process or program stops before its first instruction, until it is released.
 */
bool tracees_follow_call(struct tracees *tracees, pid_t task, uint64_t sp);

/* From any thread. The next step lets the task go. */
void tracees_release(struct tracees *tracees, pid_t task);

/* Deals with those that have stopped or ended. Returns whether another step is needed. */
bool tracees_step(struct tracees *tracees);

/* The kernel lets go of those that are left when their thread ends. */
void tracees_free(struct tracees *tracees);

/* Runs an action that may wait for a tracee's reaping, while a timer has those that end reaped. */
int tracees_reap_during(const struct tracees *tracees, int (*action)(void *context), void *context);
