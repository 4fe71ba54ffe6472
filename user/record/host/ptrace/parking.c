#include "user/record/host/ptrace/parking.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/thread.h"
#include "user/base/vec.h"
#include "user/record/host/proc.h"
#include "user/record/host/ptrace/affinity_helpers.h"
#include "user/record/host/ptrace/fork_gate.h"
#include "user/record/host/ptrace/tracees.h"

#define HEARTBEAT_PERIOD (20 * MILLISECOND)

/* SIGCHLD belongs to the main thread, so a tracee that is on its way to a stop is polled. */
#define SHORTEST_POLL (20 * MICROSECOND)

/* The main thread is stuck if it sleeps for 90% of this time. */
#define STUCK_TIME (50 * MILLISECOND)

/* It is deadlocked if it has not run at all for so many of those. */
#define DEADLOCK_TIMES 20

struct parking {
	struct bpf_session *bpf;
	pthread_t thread;
	sem_t has_begun;
	int wakeup_fd;
	bool awaits_program, is_running;

	pthread_mutex_t lock; /* for these two, and to make the end of a hold one step */
	struct tracees tracees;
	bool is_stopping;

	VEC(struct parking_request) spinners;
	struct fork_gate fork_gate;
	struct affinity_helpers affinity_helpers;
	uint64_t last_change;
	cpu_set_t processors, main_processors;
	clockid_t main_clock;
	uint64_t watched_since, main_time; /* its processor time then */
	unsigned frozen_times; /* the STUCK_TIMEs in a row in which it has not run */
};

static bool park(struct parking *parking, const struct parking_request *request)
{
	return tracees_park(&parking->tracees, (pid_t)request->visible_id, request->key) &&
	       bpf_session_end_hold(parking->bpf, request->key);
}

/* If the tracepoint has timed out first, no record will release the task, so that is done here. */
static void catch_new_task(struct parking *parking, const struct parking_request *request)
{
	pid_t task = (pid_t)request->visible_id;
	bool is_caught = bpf_session_state(parking->bpf)->may_park &&
			 tracees_park(&parking->tracees, task, request->key);

	if (!bpf_session_end_hold(parking->bpf, request->key) && is_caught)
		tracees_release(&parking->tracees, task);
}

static void take_request(void *context, const struct parking_request *request)
{
	struct parking *parking = context;
	bool may_park = bpf_session_state(parking->bpf)->may_park;
	pid_t task = (pid_t)request->visible_id;

	parking->last_change = clock_now();
	if (request->kind == PARK_NEW_TASK)
		fork_gate_note_child(&parking->fork_gate);
	if (request->kind == PARK_NO_LONGER) {
		tracees_release(&parking->tracees, task);
	} else if (!bpf_session_holds(parking->bpf, request->key)) {
		return;
	} else if (request->kind == PARK_CHILD_ALONE) {
		vec_push(&parking->fork_gate.waiting, *request);
	} else if (request->kind == PARK_NEW_TASK) {
		catch_new_task(parking, request);
	} else if (request->kind == PARK_THROUGH_CALL) {
		if (may_park)
			tracees_follow_call(&parking->tracees, task, request->sp);
		bpf_session_end_hold(parking->bpf, request->key);
	} else if (request->kind != PARK_SOON || !may_park || !park(parking, request)) {
		vec_push(&parking->spinners, *request);
	}
}

static uint64_t main_time(const struct parking *parking)
{
	struct timespec used = { 0 };

	clock_gettime(parking->main_clock, &used);
	return used.tv_sec * SECOND + used.tv_nsec;
}

/* Returns true once for each STUCK_TIME. */
static bool is_stuck(struct parking *parking)
{
	uint64_t now = clock_now(), used = main_time(parking) - parking->main_time;
	uint64_t watched = parking->watched_since ? now - parking->watched_since : 0;
	bool stuck;

	if (parking->watched_since && watched < STUCK_TIME)
		return false;
	stuck = used < watched / 10 && watched < HEARTBEAT_LIMIT && (proc_state(0) ?: 'R') != 'R';
	parking->frozen_times = stuck && !used ? parking->frozen_times + 1 : 0;
	parking->watched_since = now;
	parking->main_time += used;
	return stuck;
}

/*
 * Keeps the main thread off the CPUs of spinning tasks. Without pre-emption they yield only with
 * their mmap_lock held, which it needs for each probe. Returns false if no other CPU is left.
 */
static bool keep_main_apart(struct parking *parking)
{
	cpu_set_t others = parking->processors;
	bool has_own;

	vec_each(spinner, &parking->spinners)
		CPU_CLR(spinner->cpu, &others);
	has_own = CPU_COUNT(&others);
	if (!has_own)
		others = parking->processors;
	if (!CPU_EQUAL(&others, &parking->main_processors))
		sched_setaffinity(getpid(), sizeof(others), &others);
	parking->main_processors = others;
	return has_own;
}

/*
 * A process that is attached to is parked only in a deadlock. It is held to save it from its own
 * breakpoints, and a main thread that only waits for a starved task's lock looks deadlocked too.
 */
static void watch_spinners(struct parking *parking)
{
	bool stuck = parking->spinners.count && is_stuck(parking);
	bool deadlocked = stuck && parking->frozen_times >= DEADLOCK_TIMES;
	bool is_starved = !keep_main_apart(parking) && stuck;

	for (size_t i = parking->spinners.count; i--;) {
		struct parking_request *spinner = &parking->spinners.items[i];
		bool must_yield = !parking->tracees.program	      ? deadlocked :
				  spinner->kind == PARK_IF_DEADLOCKED ? deadlocked || is_starved :
									stuck;

		if (!bpf_session_holds(parking->bpf, spinner->key) ||
		    (must_yield && park(parking, spinner)))
			vec_remove(&parking->spinners, spinner);
		else if (deadlocked)
			bpf_session_end_hold(parking->bpf, spinner->key);
	}
	if (!parking->spinners.count)
		parking->watched_since = 0;
}

static void await_work(struct parking *parking, bool is_polling)
{
	struct pollfd sources[] = { { parking->wakeup_fd, POLLIN },
				    { bpf_session_parking_fd(parking->bpf), POLLIN } };
	uint64_t poll = SHORTEST_POLL + (clock_now() - parking->last_change) / 8;
	uint64_t wait = is_polling ? MIN(poll, HEARTBEAT_PERIOD) : HEARTBEAT_PERIOD;
	eventfd_t wakeups;

	wait = MIN(wait, fork_gate_timeout(&parking->fork_gate));
	ppoll(sources, ARRAY_SIZE(sources), &(struct timespec){ 0, (long)wait }, NULL);
	if (sources[0].revents && !eventfd_read(parking->wakeup_fd, &wakeups))
		parking->last_change = clock_now();
}

static void *run(void *context)
{
	struct parking *parking = context;
	pid_t program = parking->tracees.program;
	bool is_polling = true, is_stopping = false;

	bpf_session_state(parking->bpf)->heartbeat = parking->last_change = clock_now();
	bpf_session_note_heart(parking->bpf);
	parking->awaits_program =
		program && tracees_follow_call(&parking->tracees, program, UINT64_MAX);
	sem_post(&parking->has_begun);
	while (!is_stopping) {
		await_work(parking, is_polling);
		bpf_session_state(parking->bpf)->heartbeat = clock_now();
		pthread_mutex_lock(&parking->lock);
		bpf_session_take_parking_requests(parking->bpf, take_request, parking);
		fork_gate_admit(&parking->fork_gate, parking->bpf);
		watch_spinners(parking);
		is_polling = tracees_step(&parking->tracees);
		is_stopping = parking->is_stopping;
		pthread_mutex_unlock(&parking->lock);
	}
	return NULL;
}

int parking_start(struct bpf_session *bpf, pid_t program, struct parking **result)
{
	struct parking *parking = *result = allocate(struct parking);
	int status;

	*parking =
		(struct parking){ bpf, .wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				  .lock = PTHREAD_MUTEX_INITIALIZER, .tracees.program = program };
	sem_init(&parking->has_begun, 0, 0);
	pthread_getcpuclockid(pthread_self(), &parking->main_clock);
	bpf_session_state(bpf)->holds_tasks = bpf_session_state(bpf)->may_park = program != 0;
	sched_getaffinity(0, sizeof(parking->processors), &parking->processors);
	parking->main_processors = parking->fork_gate.allowed = parking->processors;
	bpf_session_state(bpf)->has_two_processors = CPU_COUNT(&parking->processors) > 1;
	status = parking->wakeup_fd < 0 ? -errno : thread_start(&parking->thread, run, parking);
	if (status)
		return fail(-status, "cannot start a thread: %s", strerror(-status));
	parking->is_running = true;
	if (program && bpf_session_state(bpf)->has_two_processors)
		affinity_helpers_start(&parking->affinity_helpers, bpf, parking->thread);
	TEMP_FAILURE_RETRY(sem_wait(&parking->has_begun));
	return 0;
}

bool parking_awaits_program(const struct parking *parking)
{
	return parking->awaits_program;
}

void parking_stop(struct parking *parking)
{
	if (!parking || !parking->is_running)
		return;
	affinity_helpers_stop(&parking->affinity_helpers);
	pthread_mutex_lock(&parking->lock);
	parking->is_stopping = true;
	bpf_session_state(parking->bpf)->may_park = false;
	pthread_mutex_unlock(&parking->lock);
	eventfd_write(parking->wakeup_fd, 1);
	pthread_join(parking->thread, NULL);
	bpf_session_state(parking->bpf)->heart = 0;
	parking->is_running = false;
	tracees_free(&parking->tracees);
}

void parking_free(struct parking *parking)
{
	if (!parking)
		return;
	parking_stop(parking);
	if (parking->wakeup_fd >= 0)
		close(parking->wakeup_fd);
	tracees_free(&parking->tracees);
	vec_free(&parking->spinners);
	vec_free(&parking->fork_gate.waiting);
	free(parking);
}

bool parking_holds(struct parking *parking, struct hold_key key)
{
	bool holds;

	pthread_mutex_lock(&parking->lock);
	holds = tracees_find_parked(&parking->tracees, key) || bpf_session_holds(parking->bpf, key);
	pthread_mutex_unlock(&parking->lock);
	return holds;
}

void parking_release_new_task(struct parking *parking, pid_t task)
{
	pthread_mutex_lock(&parking->lock);
	tracees_release(&parking->tracees, task);
	pthread_mutex_unlock(&parking->lock);
	eventfd_write(parking->wakeup_fd, 1);
}

bool parking_release(struct parking *parking, struct hold_key key)
{
	bool was_spinning;
	pid_t parked;

	pthread_mutex_lock(&parking->lock);
	parked = tracees_find_parked(&parking->tracees, key);
	was_spinning = bpf_session_end_hold(parking->bpf, key);
	pthread_mutex_unlock(&parking->lock);
	if (parked)
		parking_release_new_task(parking, parked);
	return parked || was_spinning;
}

size_t parking_count(struct parking *parking)
{
	size_t count;

	pthread_mutex_lock(&parking->lock);
	count = parking->tracees.by_id.count;
	pthread_mutex_unlock(&parking->lock);
	return count;
}
