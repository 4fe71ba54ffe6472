#include "user/record/closer.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/base/memory.h"

#define MOST_THREADS 256
#define STACK_SIZE (128 << 10)

/* Removing a probe takes a global lock, so large links close three times slower side by side. */
#define LARGE 16384

struct job {
	int fd;
	bool large;
};

static pthread_mutex_t one_large = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_closed = PTHREAD_COND_INITIALIZER;
static unsigned closing;

static void *close_one(void *context)
{
	struct job *job = context;

	if (job->large)
		pthread_mutex_lock(&one_large);
	close(job->fd);
	if (job->large)
		pthread_mutex_unlock(&one_large);
	free(job);
	pthread_mutex_lock(&lock);
	closing--;
	pthread_cond_signal(&one_closed);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void wait_then_add(unsigned most, unsigned added)
{
	pthread_mutex_lock(&lock);
	while (closing > most)
		pthread_cond_wait(&one_closed, &lock);
	closing += added;
	pthread_mutex_unlock(&lock);
}

void closer_close(int fd, size_t probes)
{
	struct job *job = duplicate(&(struct job){ fd, probes >= LARGE }, sizeof(*job));
	pthread_attr_t attributes;
	pthread_t thread;

	wait_then_add(MOST_THREADS - 1, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&thread, &attributes, close_one, job))
		close_one(job);
	pthread_attr_destroy(&attributes);
}

void closer_wait(void)
{
	wait_then_add(0, 0);
}
