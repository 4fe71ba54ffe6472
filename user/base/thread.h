#pragma once

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* Starts a thread that takes no signal, not even SIGPIPE. Returns 0 or a negative errno. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -error;
}

/* Moves a thread that is on `cpu` to another of those that it is allowed, and leaves it free. */
static inline void thread_leave_cpu(pthread_t thread, const cpu_set_t *allowed, int cpu)
{
	cpu_set_t others = *allowed;

	CPU_CLR(cpu, &others);
	pthread_setaffinity_np(thread, sizeof(others), &others);
	pthread_setaffinity_np(thread, sizeof(others), allowed);
}
