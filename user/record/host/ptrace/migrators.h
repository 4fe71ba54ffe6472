/*
 * A fork or an exec that had no probe spins in its tracepoint without warning, and the parking
 * thread may then be queued on that very CPU. So two threads, each pinned to a CPU, wake at every
 * parking request, and the one that gets to run moves the parking thread away from the spinner.
 */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "user/record/host/bpf/bpf_session.h"

struct migrators {
	struct migrator {
		const struct migrators *all;
		pthread_t thread;
		int events;
	} threads[2];
	int count, stop;
	struct bpf_session *bpf;
	pthread_t parker;
	cpu_set_t allowed;
};

/* They only improve the odds, so nothing is reported if they cannot start. */
void migrators_start(struct migrators *migrators, struct bpf_session *bpf, pthread_t parker);

/* Before `parker` ends. `migrators` may be all zeros. */
void migrators_stop(struct migrators *migrators);
