#include "user/record/bpf/closer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/memory.h"
#include "user/base/vec.h"

#define MOST_THREADS 256
#define STACK_SIZE (128 << 10)

#define GLANCE (200 * MICROSECOND)

/* A turn ends at last even if the kernel does not say where its thread sleeps. */
#define LONGEST_TURN(probes) (10 * MILLISECOND + 20 * MICROSECOND * (probes))

struct job {
	int fd;
	size_t probes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_closed = PTHREAD_COND_INITIALIZER;
static unsigned closing;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pid_t remover;
static uint64_t end_of_turn;

static bool is_deferring;
static VEC(struct job) deferred;

static bool is_removing(pid_t thread)
{
	char *place = file_text("/proc/self/task/%d/wchan", thread);
	bool removing = place && !strstr(place, "synchronize_") && !strstr(place, "rcu_gp");

	free(place);
	return removing;
}

/*
 * The kernel takes a global lock, and the program's mmap_lock, once for each probe. Side by side,
 * threads hand those over with a context switch each time, which is ten times slower and stalls the
 * program. So only the grace periods overlap.
 */
static void take_turn(size_t probes)
{
	pthread_mutex_lock(&turn);
	while (clock_now() < end_of_turn && is_removing(remover))
		nanosleep(&(struct timespec){ .tv_nsec = GLANCE }, NULL);
	remover = gettid();
	end_of_turn = clock_now() + LONGEST_TURN(probes);
	pthread_mutex_unlock(&turn);
}

static void *close_one(void *context)
{
	struct job *job = context;

	if (job->probes > 1)
		take_turn(job->probes);
	close(job->fd);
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

static void begin(const struct job *original)
{
	struct job *job = duplicate(original, sizeof(*job));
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

void closer_close(int fd, size_t probes)
{
	struct job job = { fd, probes };

	if (is_deferring && probes > 1)
		vec_push(&deferred, job);
	else
		begin(&job);
}

void closer_defer(void)
{
	is_deferring = true;
}

void closer_resume(void)
{
	is_deferring = false;
	vec_each(job, &deferred)
		begin(job);
	vec_free(&deferred);
}

void closer_wait(void)
{
	wait_then_add(0, 0);
}
