/*
 * A fork or an exec that had no probe spins in its tracepoint without warning, and the parking
 * thread may then be queued on that very CPU. So two threads, each pinned to a CPU, wake at every
 * parking request, and the one that gets to run moves the parking thread away from the spinner.
 */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "user/record/host/bpf/bpf_session.h"

struct affinity_helpers {
	struct affinity_helper {
		const struct affinity_helpers *all;
		pthread_t thread;
		int events;
	} threads[2];
	int count, stop;
	struct bpf_session *bpf;
	pthread_t parking_thread;
	cpu_set_t allowed;
};

/* They only improve the odds, so nothing is reported if they cannot start. */
void affinity_helpers_start(struct affinity_helpers *helpers, struct bpf_session *bpf,
			    pthread_t parking_thread);

/* Before `parking_thread` ends. `helpers` may be all zeros. */
void affinity_helpers_stop(struct affinity_helpers *helpers);
