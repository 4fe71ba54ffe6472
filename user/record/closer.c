#include "user/record/closer.h"

#include <pthread.h>
#include <unistd.h>

#define MOST_THREADS 256
#define STACK_SIZE (128 << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_closed = PTHREAD_COND_INITIALIZER;
static unsigned closing;

static void *close_one(void *fd)
{
	close((int)(long)fd);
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

void closer_close(int fd)
{
	pthread_attr_t attributes;
	pthread_t thread;

	wait_then_add(MOST_THREADS - 1, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&thread, &attributes, close_one, (void *)(long)fd))
		close_one((void *)(long)fd);
	pthread_attr_destroy(&attributes);
}

void closer_wait(void)
{
	wait_then_add(0, 0);
}
