/*
 * Queues threads that are about to fork or exec, and must not be ptraced. Each will spin in the
 * kernel, where nothing can pre-empt it, until the parking thread has seized the new task. So they
 * go one at a time, while that thread keeps to another CPU, with real-time priority if it may.
 */
#pragma once

#include <sched.h>

#include "bpf/abi.h"
#include "user/base/vec.h"
#include "user/record/host/bpf/bpf_session.h"

struct fork_gate {
	VEC(struct parking_request) waiting;
	pid_t admitted; /* or 0 */
	uint64_t since;
	cpu_set_t allowed; /* to the parking thread */
};

/* These are for the parking thread, which calls the first in each round. */
void fork_gate_admit(struct fork_gate *gate, struct bpf_session *bpf);
void fork_gate_note_child(struct fork_gate *gate);

/* How long that thread may sleep, in nanoseconds. */
uint64_t fork_gate_timeout(const struct fork_gate *gate);
