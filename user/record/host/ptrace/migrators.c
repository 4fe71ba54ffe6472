#include "user/record/host/ptrace/migrators.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/thread.h"

static void *run(void *context)
{
	const struct migrator *self = context;
	struct epoll_event event = { 0 };

	while (epoll_wait(self->events, &event, 1, -1) < 1 || event.data.fd != self->all->stop) {
		int spinner = (int)bpf_session_state(self->all->bpf)->surprised_cpu - 1;

		if (spinner >= 0)
			thread_leave_cpu(self->all->parker, &self->all->allowed, spinner);
	}
	return NULL;
}

/* By edges, since it is the parking thread that takes the requests out. */
static int watch(int events, int fd)
{
	return epoll_ctl(events, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN | EPOLLET, .data.fd = fd });
}

static void start_on(struct migrators *migrators, int cpu)
{
	struct migrator *next = &migrators->threads[migrators->count];
	cpu_set_t own;

	*next = (struct migrator){ migrators, .events = epoll_create1(EPOLL_CLOEXEC) };
	if (next->events < 0)
		return;
	if (watch(next->events, migrators->stop) ||
	    watch(next->events, bpf_session_parking_fd(migrators->bpf)) ||
	    thread_start(&next->thread, run, next)) {
		close(next->events);
		return;
	}
	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	pthread_setaffinity_np(next->thread, sizeof(own), &own);
	migrators->count++;
}

void migrators_start(struct migrators *migrators, struct bpf_session *bpf, pthread_t parker)
{
	*migrators = (struct migrators){ .stop = eventfd(0, EFD_CLOEXEC), bpf, parker };
	if (migrators->stop < 0)
		return;
	sched_getaffinity(0, sizeof(migrators->allowed), &migrators->allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &migrators->allowed) &&
		    migrators->count < (int)ARRAY_SIZE(migrators->threads))
			start_on(migrators, cpu);
	if (!migrators->count)
		close(migrators->stop);
}

void migrators_stop(struct migrators *migrators)
{
	if (!migrators->count)
		return;
	eventfd_write(migrators->stop, 1);
	while (migrators->count) {
		pthread_join(migrators->threads[--migrators->count].thread, NULL);
		close(migrators->threads[migrators->count].events);
	}
	close(migrators->stop);
}
