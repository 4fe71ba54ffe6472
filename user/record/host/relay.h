/*
 * Passes on to the program the signals that uktrace gets in its place, unless the program got its
 * own, as it does from a terminal.
 */
#pragma once

#include <linux/types.h>

#include "user/base/clock.h"
#include "user/record/host/child.h"
#include "user/record/host/launch.h"
#include "user/record/host/signal_sentinel.h"

/* A signal to a process group reaches its members one after the other. */
#define SAME_MOMENT (20 * MILLISECOND)

struct relay {
	int fd; /* readable when a signal has come, SIGCHLD among them */
	uint64_t received[NSIG]; /* when, for those not yet dealt with */
	uint64_t sent_after[NSIG]; /* the last read before that; only a late recorder's is old */
	uint64_t last_read;
	const volatile __u64 *signalled; /* when the program last got each from someone else */
	struct signal_sentinel sentinel; /* keeps that up to date, unless the BPF programs do */
	int own_signal; /* or 0: one that is for uktrace, and only counted */
	uint64_t own_signals;
	bool waiting; /* some of `received` are yet to be passed on */
	bool stop_requested;
	bool end_requested; /* the program had ended, so the signal was for uktrace */
	bool is_alone; /* the program has ended, and what came while it ran has been received */
	bool late_interrupt; /* a SIGINT has come since */
};

/* Call this before any thread is started. */
int relay_open(struct relay *relay, struct inheritance *inheritance);
/* For an engine that does not set `signalled` itself. */
int relay_start_sentinel(struct relay *relay);
void relay_receive(struct relay *relay);

/* Call this just before the program is released: it has missed what came while it was prepared. */
void relay_catch_up(struct relay *relay, pid_t program);
void relay_run(struct relay *relay, struct child *child);
void relay_close(struct relay *relay, const struct inheritance *inheritance);

/* After relay_close(): whether a SIGINT came too late for the program, and has had no effect. */
bool relay_owes_interrupt(const struct relay *relay, const struct inheritance *inheritance);
