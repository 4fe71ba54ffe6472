/*
 * Threads that are about to fork or exec, and must not be ptraced. Each will spin in the kernel,
 * where nothing can pre-empt it, until the parking thread has seized the newcomer. So they go one
 * at a time, and meanwhile that thread keeps to another processor, with real-time priority if it
 * may.
 */
#pragma once

#include <sched.h>

#include "bpf/abi.h"
#include "user/base/vec.h"
#include "user/record/host/bpf/bpf_session.h"

struct forkers {
	VEC(struct parking_request) waiting;
	pid_t admitted; /* or 0 */
	uint64_t since;
	cpu_set_t allowed; /* to the parking thread */
};

/* These are for the parking thread, which calls the first in each round. */
void forkers_admit(struct forkers *forkers, struct bpf_session *bpf);
void forkers_note_child(struct forkers *forkers);

/* How long that thread may sleep, in nanoseconds. */
uint64_t forkers_patience(const struct forkers *forkers);
