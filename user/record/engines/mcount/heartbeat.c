#include "user/record/engines/mcount/heartbeat.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/thread.h"

#define PERIOD (20 * MILLISECOND)

/* A recorder whose output has taken nothing for this many periods is stuck, and not just slow. */
#define MOST_BLOCKED 100

/* Whether the main thread waits for a processor or for the disk. */
static bool is_queued(const struct heartbeat *heartbeat)
{
	char text[64] = "";
	const char *name_end = pread(heartbeat->status_fd, text, sizeof(text) - 3, 0) > 0 ?
				       strrchr(text, ')') :
				       NULL;

	return name_end && (name_end[2] == 'R' || name_end[2] == 'D');
}

static bool has_run(const struct heartbeat *heartbeat, struct timespec *cpu_time)
{
	struct timespec before = *cpu_time;

	clock_gettime(heartbeat->cpu_clock, cpu_time);
	return cpu_time->tv_nsec != before.tv_nsec || cpu_time->tv_sec != before.tv_sec;
}

static void *beat(void *context)
{
	struct heartbeat *heartbeat = context;
	struct timespec next, cpu_time = { 0 };
	uint32_t beats = 1, blocked = 0;

	/* With privilege, it also gets ahead of a program that runs in real time. */
	sched_setscheduler(0, SCHED_FIFO,
			   &(struct sched_param){ sched_get_priority_max(SCHED_FIFO) });
	do {
		uint64_t then = clock_now() + PERIOD;

		if (has_run(heartbeat, &cpu_time) || heartbeat->is_planning || is_queued(heartbeat))
			blocked = 0;
		if (blocked++ < MOST_BLOCKED)
			__atomic_store_n(heartbeat->shared, ++beats, __ATOMIC_RELAXED);
		next = (struct timespec){ (time_t)(then / SECOND), (long)(then % SECOND) };
	} while (sem_clockwait(&heartbeat->stop, CLOCK_MONOTONIC, &next));
	return NULL;
}

int heartbeat_start(struct heartbeat *heartbeat, uint32_t *shared)
{
	*shared = 1;
	*heartbeat = (struct heartbeat){ shared, .status_fd = open("/proc/thread-self/stat",
								   O_RDONLY | O_CLOEXEC) };
	pthread_getcpuclockid(pthread_self(), &heartbeat->cpu_clock);
	sem_init(&heartbeat->stop, 0, 0);
	errno = -thread_start(&heartbeat->thread, beat, heartbeat);
	if (!errno)
		return 0;
	heartbeat->shared = NULL;
	close(heartbeat->status_fd);
	return fail_errno("cannot start a thread");
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
	if (!heartbeat->shared)
		return;
	sem_post(&heartbeat->stop);
	pthread_join(heartbeat->thread, NULL);
	close(heartbeat->status_fd);
	heartbeat->shared = NULL;
}
