/* A counter that shows the runtime that the recorder is making progress, however busy it is. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct heartbeat {
	uint32_t *shared; /* NULL until it is started */
	pthread_t thread;
	sem_t stop;
	int status_fd; /* the recorder's main thread in /proc */
	clockid_t cpu_clock; /* of that thread */
	/* While planning, that thread may be blocked for any time: by workers, or by debuginfod. */
	_Atomic bool is_planning;
};

/* Call it in the main thread. *shared then changes every few milliseconds. */
int heartbeat_start(struct heartbeat *heartbeat, uint32_t *shared);
void heartbeat_stop(struct heartbeat *heartbeat);
