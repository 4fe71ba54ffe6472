#include "user/record/engines/mcount/draining.h"

#include "user/base/workers.h"
#include "user/record/engines/mcount/stream.h"

/* The BPF ring is much smaller than the pool, and no task waits for room in it. */
#define RECORDS_BETWEEN_READS 65536

struct round {
	struct task_registry *registry;
	uint64_t cutoff;
	size_t taken, last_read;
	pthread_mutex_t lock;
};

struct drain_job {
	struct job job;
	struct round *round;
	struct stream *stream;
};

typedef VEC(struct drain_job) job_vec;

static void drain(struct round *round, struct stream *stream)
{
	struct task_registry *registry = round->registry;
	size_t taken = stream_drain(&registry->decoder, stream, round->cutoff);

	round->taken += taken;
	if (round->taken - round->last_read < RECORDS_BETWEEN_READS)
		return;
	registry->read_events(registry->context);
	round->last_read = round->taken;
}

static void run_job(struct job *context)
{
	struct drain_job *job = (struct drain_job *)context;

	pthread_mutex_lock(&job->round->lock);
	drain(job->round, job->stream);
	pthread_mutex_unlock(&job->round->lock);
}

static void run_side_by_side(struct round *round, const job_vec *jobs)
{
	struct task_registry *registry = round->registry;
	struct decoder *decoder = &registry->decoder;

	registry->workers = registry->workers ?: workers_create();
	decoder->lock = &round->lock;
	writer_share(decoder->tasks->writer, &round->lock);
	vec_each(job, jobs)
		workers_submit(registry->workers, &job->job);
	vec_each(job, jobs)
		workers_finish(registry->workers, &job->job);
	writer_share(decoder->tasks->writer, NULL);
	decoder->lock = NULL;
}

/* A filter or an observer takes each event singly, under the lock. */
static bool is_worth_a_thread(const struct decoder *decoder, const struct stream *stream)
{
	return stream->task->track.sink.put_run && !decoder->python &&
	       stream_is_behind(decoder, stream);
}

size_t draining_run(struct task_registry *registry, uint64_t cutoff)
{
	struct round round = { registry, cutoff, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	job_vec jobs = { 0 };

	table_each(slot, &registry->by_task)
		if (is_worth_a_thread(&registry->decoder, slot->value))
			vec_push(&jobs, { { run_job }, &round, slot->value });
		else
			drain(&round, slot->value);
	if (jobs.count > 1)
		run_side_by_side(&round, &jobs);
	else if (jobs.count)
		drain(&round, jobs.items[0].stream);
	vec_free(&jobs);
	return round.taken;
}
