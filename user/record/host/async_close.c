#include "user/record/host/async_close.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/vec.h"

#define MOST_THREADS 256
#define LONGEST_BACKLOG 2048
#define STACK_SIZE (128 << 10)

#define POLL_INTERVAL (200 * MICROSECOND)

/* Bounds a thread's turn, in case the kernel does not say where that thread sleeps. */
#define LONGEST_TURN(probes) (10 * MILLISECOND + 20 * MICROSECOND * (probes))

struct job {
	int fd;
	size_t probes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_closed = PTHREAD_COND_INITIALIZER;
static unsigned threads;
static VEC(struct job) backlog;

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
		nanosleep(&(struct timespec){ .tv_nsec = POLL_INTERVAL }, NULL);
	remover = gettid();
	end_of_turn = clock_now() + LONGEST_TURN(probes);
	pthread_mutex_unlock(&turn);
}

static void *close_backlog(void *unused)
{
	pthread_mutex_lock(&lock);
	while (backlog.count) {
		struct job job = backlog.items[0];

		memmove(backlog.items, backlog.items + 1, --backlog.count * sizeof(job));
		pthread_mutex_unlock(&lock);
		if (job.probes > 1)
			take_turn(job.probes);
		close(job.fd);
		pthread_mutex_lock(&lock);
		pthread_cond_signal(&one_closed);
	}
	if (!--threads)
		vec_free(&backlog);
	pthread_cond_signal(&one_closed);
	pthread_mutex_unlock(&lock);
	return unused;
}

/* Avoids blocking, since a grace period may wait for a task that the caller has to release. */
static void begin(const struct job *job)
{
	pthread_attr_t attributes;
	pthread_t thread;
	bool needs_thread;

	pthread_mutex_lock(&lock);
	while (backlog.count >= LONGEST_BACKLOG)
		pthread_cond_wait(&one_closed, &lock);
	vec_push(&backlog, *job);
	needs_thread = threads < MOST_THREADS;
	threads += needs_thread;
	pthread_mutex_unlock(&lock);
	if (!needs_thread)
		return;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&thread, &attributes, close_backlog, NULL))
		close_backlog(NULL);
	pthread_attr_destroy(&attributes);
}

void async_close(int fd, size_t probes)
{
	struct job job = { fd, probes };

	if (is_deferring && probes > 1)
		vec_push(&deferred, job);
	else
		begin(&job);
}

void async_close_defer(void)
{
	is_deferring = true;
}

void async_close_resume(void)
{
	is_deferring = false;
	vec_each(job, &deferred)
		begin(job);
	vec_free(&deferred);
}

bool async_close_is_idle(void)
{
	return !__atomic_load_n(&threads, __ATOMIC_ACQUIRE);
}

void async_close_wait(void)
{
	pthread_mutex_lock(&lock);
	while (threads)
		pthread_cond_wait(&one_closed, &lock);
	pthread_mutex_unlock(&lock);
}
