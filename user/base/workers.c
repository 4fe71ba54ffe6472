#include "user/base/workers.h"

#include <sys/param.h>

#include "user/base/thread.h"
#include "user/base/vec.h"

/* Past this, the one thread that hands out the jobs is the limit. */
#define MOST_AT_ONCE 8

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t has_job, has_done;
	struct job *queue;
	VEC(pthread_t) threads;
	size_t most_threads, unfinished;
	bool is_ending;
};

size_t workers_most(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed)) /* there are more than it holds */
		return MOST_AT_ONCE;
	return MIN(CPU_COUNT(&allowed), MOST_AT_ONCE);
}

struct workers *workers_create(void)
{
	return duplicate(&(struct workers){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
					    PTHREAD_COND_INITIALIZER,
					    .most_threads = workers_most() - 1 },
			 sizeof(struct workers));
}

/* These two are called with the lock held. */
static void unqueue(struct workers *workers, struct job *job)
{
	struct job **link = &workers->queue;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
}

static void run(struct workers *workers, struct job *job)
{
	unqueue(workers, job);
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&workers->lock);
	job->run(job);
	pthread_mutex_lock(&workers->lock);
	job->state = JOB_DONE;
	workers->unfinished--;
	pthread_cond_signal(&workers->has_done);
}

static void *work(void *context)
{
	struct workers *workers = context;

	pthread_mutex_lock(&workers->lock);
	while (!workers->is_ending) {
		if (workers->queue)
			run(workers, workers->queue);
		else
			pthread_cond_wait(&workers->has_job, &workers->lock);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

void workers_submit(struct workers *workers, struct job *job)
{
	struct job **link = &workers->queue;
	pthread_t thread;

	pthread_mutex_lock(&workers->lock);
	while (*link)
		link = &(*link)->next;
	*link = job;
	job->next = NULL;
	job->state = JOB_QUEUED;
	if (workers->threads.count < MIN(workers->unfinished + 1, workers->most_threads)) {
		if (thread_start(&thread, work, workers))
			workers->most_threads = workers->threads.count;
		else
			vec_push(&workers->threads, thread);
	}
	workers->unfinished++;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->has_job);
}

void workers_finish(struct workers *workers, struct job *job)
{
	pthread_mutex_lock(&workers->lock);
	while (job->state != JOB_DONE) {
		if (job->state == JOB_QUEUED || workers->queue)
			run(workers, job->state == JOB_QUEUED ? job : workers->queue);
		else
			pthread_cond_wait(&workers->has_done, &workers->lock);
	}
	pthread_mutex_unlock(&workers->lock);
}

void workers_cancel(struct workers *workers, struct job *job)
{
	pthread_mutex_lock(&workers->lock);
	if (job->state == JOB_QUEUED) {
		unqueue(workers, job);
		job->state = JOB_DONE;
		workers->unfinished--;
	}
	while (job->state != JOB_DONE)
		pthread_cond_wait(&workers->has_done, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
}

void workers_free(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->is_ending = true;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_broadcast(&workers->has_job);
	vec_each(thread, &workers->threads)
		pthread_join(*thread, NULL);
	vec_free(&workers->threads);
	free(workers);
}
