#include "user/record/host/ptrace/affinity_helpers.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/thread.h"

static void *run(void *context)
{
	const struct affinity_helper *self = context;
	struct epoll_event event = { 0 };

	while (epoll_wait(self->events, &event, 1, -1) < 1 || event.data.fd != self->all->stop) {
		int spinner = (int)bpf_session_state(self->all->bpf)->surprised_cpu - 1;

		if (spinner >= 0)
			thread_leave_cpu(self->all->parking_thread, &self->all->allowed, spinner);
	}
	return NULL;
}

/* By edges, since it is the parking thread that takes the requests out. */
static int watch(int events, int fd)
{
	return epoll_ctl(events, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN | EPOLLET, .data.fd = fd });
}

static void start_on(struct affinity_helpers *helpers, int cpu)
{
	struct affinity_helper *next = &helpers->threads[helpers->count];
	cpu_set_t own;

	*next = (struct affinity_helper){ helpers, .events = epoll_create1(EPOLL_CLOEXEC) };
	if (next->events < 0)
		return;
	if (watch(next->events, helpers->stop) ||
	    watch(next->events, bpf_session_parking_fd(helpers->bpf)) ||
	    thread_start(&next->thread, run, next)) {
		close(next->events);
		return;
	}
	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	pthread_setaffinity_np(next->thread, sizeof(own), &own);
	helpers->count++;
}

void affinity_helpers_start(struct affinity_helpers *helpers, struct bpf_session *bpf,
			    pthread_t parking_thread)
{
	*helpers =
		(struct affinity_helpers){ .stop = eventfd(0, EFD_CLOEXEC), bpf, parking_thread };
	if (helpers->stop < 0)
		return;
	sched_getaffinity(0, sizeof(helpers->allowed), &helpers->allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &helpers->allowed) &&
		    helpers->count < (int)ARRAY_SIZE(helpers->threads))
			start_on(helpers, cpu);
	if (!helpers->count)
		close(helpers->stop);
}

void affinity_helpers_stop(struct affinity_helpers *helpers)
{
	if (!helpers->count)
		return;
	eventfd_write(helpers->stop, 1);
	while (helpers->count) {
		pthread_join(helpers->threads[--helpers->count].thread, NULL);
		close(helpers->threads[helpers->count].events);
	}
	close(helpers->stop);
}
