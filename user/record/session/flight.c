#include "user/record/session/flight.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/thread.h"
#include "user/model/lookup/details.h"
#include "user/record/session/sampled_calls.h"
#include "user/record/session/snapshot_trigger.h"
#include "user/store/snapshot.h"

/* A snapshot waits this long after its trigger, or until that share of the buffer has filled. */
#define POST_TRIGGER (100 * MILLISECOND)
#define POST_TRIGGER_SHARE 4

/* Further triggers and a busy recorder delay a snapshot, but for no longer than this. */
#define LONGEST_DELAY SECOND

#define MOST_REASONS 16

/* For each cause, unless --max-size is the limit. */
#define MOST_SNAPSHOTS 32

enum cause {
	CAUSE_SLOW_CALL,
	CAUSE_SIGNAL,
	CAUSE_CRASH,
	CAUSES,
};

/* A snapshot that another thread is writing. */
struct job {
	const struct destination *first;
	struct snapshot *snapshot;
	char *reason; /* NULL if there is no job */
	pthread_t thread;
	_Atomic bool is_done;
	bool has_failed;
};

struct flight {
	struct recorder *recorder;
	const struct storage_spec *spec;
	struct destination *destination;
	bool stores_sources;
	uint32_t functions_with_sources;
	struct flight_buffer buffer;
	struct slow_calls slow_calls;
	struct sampled_calls sampled_calls;
	uint64_t signals, crashes; /* that have been handled */

	snapshot_reason_vec reasons; /* of the next snapshot */
	unsigned causes; /* a bit for each among them */
	uint64_t due_time, latest_time, due_position;

	struct job job;
	unsigned taken[CAUSES];
	uint64_t bytes_taken, missed, failed;
	bool is_at_limit, has_seen_end;
};

static int write_snapshot(struct snapshot *snapshot, struct destination *to)
{
	int error = snapshot_write(snapshot, destination_fd(to));

	if (error)
		return fail(-error, "cannot write a snapshot for %s: %s", destination_name(to),
			    strerror(-error));
	return destination_commit(to);
}

static void *run_job(void *context)
{
	struct job *job = context;
	struct destination *to = NULL;
	int status = destination_prepare_further(job->first, &to) ?:
			     destination_conclude(to, write_snapshot(job->snapshot, to));

	snapshot_free(job->snapshot);
	if (status)
		notice("%s", failure());
	else
		notice("wrote a snapshot to %s: %s", destination_name(to), job->reason);
	destination_free(to);
	job->has_failed = status;
	job->is_done = true;
	return NULL;
}

static void await_job(struct flight *flight)
{
	struct job *job = &flight->job;

	if (!job->reason)
		return;
	if (job->thread)
		pthread_join(job->thread, NULL);
	flight->failed += job->has_failed;
	free(job->reason);
	job->reason = NULL;
}

static void start_job(struct flight *flight, struct snapshot *snapshot)
{
	struct job *job = &flight->job;

	*job = (struct job){ flight->destination, snapshot,
			     text_copy(flight->reasons.items[0].text) };
	if (thread_start(&job->thread, run_job, job)) {
		job->thread = 0;
		run_job(job);
	}
}

static void forget_reasons(struct flight *flight)
{
	vec_each(reason, &flight->reasons)
		free(reason->text);
	vec_free(&flight->reasons);
	flight->causes = 0;
	flight->due_position = UINT64_MAX;
}

static struct snapshot *take_snapshot(struct flight *flight)
{
	struct catalog *catalog = &flight->recorder->catalog;

	if (flight->stores_sources && flight->functions_with_sources < catalog->functions.count)
		details_add_sources(catalog, flight->functions_with_sources);
	flight->functions_with_sources = catalog->functions.count;
	return snapshot_take(&flight->buffer, flight->recorder->tasks.writer, &flight->reasons);
}

/* The last snapshot may have a full buffer, and must fit too. */
static bool leaves_room(const struct flight *flight, uint64_t size)
{
	uint64_t unused = flight->buffer.size - flight->buffer.used;

	return !flight->spec->max_size ||
	       flight->bytes_taken + 2 * size + unused <= flight->spec->max_size;
}

static void take_further(struct flight *flight)
{
	struct snapshot *snapshot;

	await_job(flight);
	snapshot = take_snapshot(flight);
	flight->is_at_limit = !leaves_room(flight, snapshot_size(snapshot));
	if (flight->is_at_limit) {
		notice("the snapshots have reached --max-size, so only the last will follow");
		flight->missed += flight->reasons.count;
		snapshot_free(snapshot);
	} else {
		flight->bytes_taken += snapshot_size(snapshot);
		for (unsigned cause = 0; cause < CAUSES; cause++)
			flight->taken[cause] += flight->causes >> cause & 1;
		start_job(flight, snapshot);
	}
	forget_reasons(flight);
}

static bool is_writing(const struct flight *flight)
{
	return flight->job.reason && !flight->job.is_done;
}

static bool admits(struct flight *flight, enum cause cause)
{
	static const char *const names[] = { "slow calls", "SIGUSR2", "crashes" };
	bool has_enough = !flight->spec->max_size && flight->taken[cause] >= MOST_SNAPSHOTS;

	if (has_enough && flight->taken[cause] == MOST_SNAPSHOTS) {
		notice("%d snapshots were taken for %s, and no more will be; "
		       "--max-size sets another limit",
		       MOST_SNAPSHOTS, names[cause]);
		flight->taken[cause]++;
	}
	if (!has_enough && !flight->is_at_limit)
		return flight->reasons.count < MOST_REASONS || !(flight->causes >> cause & 1);
	flight->missed++;
	return false;
}

static void add_reason(struct flight *flight, enum cause cause, uint64_t time,
		       struct snapshot_reason reason)
{
	if (!flight->reasons.count) {
		flight->latest_time = clock_now() + LONGEST_DELAY;
		flight->due_position =
			flight->buffer.written + flight->buffer.size / POST_TRIGGER_SHARE;
	}
	flight->due_time = MAX(flight->due_time, time + POST_TRIGGER);
	flight->causes |= 1U << cause;
	if (reason.entry_time)
		flight_buffer_favour_task(&flight->buffer, reason.task);
	vec_push(&flight->reasons, reason);
}

static void add_slow_call(void *context, uint32_t task, uint64_t start, uint64_t end, char *text)
{
	if (admits(context, CAUSE_SLOW_CALL))
		add_reason(context, CAUSE_SLOW_CALL, end,
			   (struct snapshot_reason){ text, task, start, end });
	else
		free(text);
}

/* Also takes a due snapshot, since a small buffer could wrap before the next flight_work(). */
static void watch(void *context, uint32_t task, const struct event *event)
{
	struct flight *flight = context;
	uint64_t entry_time = slow_calls_take(&flight->slow_calls, task, event);

	if (flight->buffer.written >= flight->due_position) {
		while (is_writing(flight) && flight_buffer_wait(&flight->buffer))
			continue;
		if (!is_writing(flight))
			take_further(flight);
	}
	if (entry_time) {
		add_slow_call(flight, task, entry_time, event->time,
			      slow_calls_describe(&flight->slow_calls, task, event, entry_time));
		sampled_calls_forget(&flight->sampled_calls, task);
	} else if (!event_is_frame(event)) {
		sampled_calls_take(&flight->sampled_calls, task, event,
				   slow_calls_is_open(&flight->slow_calls, task));
	} else if (event->kind == EVENT_ENTRY && event->manner == ENTRY_CALLED &&
		   slow_calls_has_limit(&flight->slow_calls, event->function)) {
		sampled_calls_note_entry(&flight->sampled_calls, task, event->function);
	}
}

static void end_watching(void *context)
{
	const struct flight *flight = context;

	if (flight->recorder->tasks.started)
		slow_calls_warn_of_unseen(&flight->slow_calls);
}

int flight_begin(struct recorder *recorder, struct storage_spec *spec,
		 struct destination *destination, bool stores_sources, struct flight **begun)
{
	struct flight *flight = *begun = allocate(struct flight);
	int status;

	*flight = (struct flight){ recorder, spec, destination, stores_sources,
				   .due_position = UINT64_MAX };
	status = flight_buffer_open(&flight->buffer, spec->ring_size, &recorder->catalog);
	flight->slow_calls = (struct slow_calls){ spec, &recorder->catalog,
						  recorder->binaries.selection->demangling };
	flight->sampled_calls =
		(struct sampled_calls){ spec, &recorder->catalog, flight->slow_calls.demangling,
					add_slow_call, flight };
	if (status)
		return status;
	recorder->relay.own_signal = SIGUSR2;
	recorder->tasks.writer =
		writer_create_for(flight_buffer_sink(&flight->buffer), -1, &recorder->catalog, 0);
	if (spec->slow_functions.count)
		vec_push(&recorder->tasks.observers, { flight, .put = watch, .end = end_watching });
	return 0;
}

static void check_triggers(struct flight *flight)
{
	struct recorder *recorder = flight->recorder;

	/* Without BPF, the child's is the only exit status that is known. */
	if (recorder->child.has_ended && !flight->has_seen_end)
		crashes_note(&recorder->tasks.crashes, recorder->child.pid,
			     recorder->child.wait_status);
	flight->has_seen_end = recorder->child.has_ended;
	if (flight->signals != recorder->relay.own_signals && admits(flight, CAUSE_SIGNAL))
		add_reason(flight, CAUSE_SIGNAL, clock_now(),
			   (struct snapshot_reason){ text_copy("uktrace got SIGUSR2") });
	if (flight->crashes != recorder->tasks.crashes.count && admits(flight, CAUSE_CRASH))
		add_reason(flight, CAUSE_CRASH, clock_now(),
			   (struct snapshot_reason){ text_format(
				   "process %d crashed (%s)", recorder->tasks.crashes.process,
				   strsignal(recorder->tasks.crashes.signal)) });
	flight->signals = recorder->relay.own_signals;
	flight->crashes = recorder->tasks.crashes.count;
}

void flight_work(struct flight *flight, uint64_t settled)
{
	check_triggers(flight);
	sampled_calls_check(&flight->sampled_calls, settled);
	if (!flight->reasons.count || is_writing(flight))
		return;
	if (settled < flight->due_time && flight->buffer.written < flight->due_position &&
	    clock_now() < flight->latest_time)
		return;
	tasks_flush(&flight->recorder->tasks, settled);
	take_further(flight);
}

int flight_finish(struct flight *flight)
{
	struct snapshot *snapshot;
	int status;

	check_triggers(flight);
	sampled_calls_check(&flight->sampled_calls, UINT64_MAX);
	sampled_calls_warn_of_doubts(&flight->sampled_calls);
	if (flight->reasons.count)
		take_further(flight);
	await_job(flight);
	if (flight->missed)
		tasks_warn(&flight->recorder->tasks,
			   "%llu occasion%s for a snapshot came after the limit",
			   (unsigned long long)flight->missed, text_plural(flight->missed));
	vec_push(&flight->reasons, { text_copy("the recording ended") });
	snapshot = take_snapshot(flight);
	status = write_snapshot(snapshot, flight->destination);
	snapshot_free(snapshot);
	if (flight->failed)
		notice("%llu snapshot%s could not be written", (unsigned long long)flight->failed,
		       text_plural(flight->failed));
	return status;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	await_job(flight);
	forget_reasons(flight);
	slow_calls_free(&flight->slow_calls);
	sampled_calls_free(&flight->sampled_calls);
	flight_buffer_close(&flight->buffer);
	free(flight);
}
