#include "user/record/engines/mcount/exec_injection.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/thread.h"
#include "user/record/host/ptrace/tracees.h"
#include "user/record/injection/injection.h"

#define POLL_PERIOD (50 * MICROSECOND)

/* Each has a thread, whose end lets the task go whatever it is doing. */
struct exec_injection {
	pthread_t thread;
	sem_t has_seized;
	struct invitation invitation;
	pid_t process;
	bool is_child, is_seized, is_ending;
	char *failure;
};

static void *run(void *context)
{
	struct exec_injection *injection = context;
	struct tracees tracees = { .program = injection->is_child ? injection->process : 0 };

	injection->is_seized = tracees_follow_call(&tracees, injection->process, UINT64_MAX);
	sem_post(&injection->has_seized);
	while (!__atomic_load_n(&injection->is_ending, __ATOMIC_RELAXED) && tracees_step(&tracees))
		nanosleep(&(struct timespec){ .tv_nsec = POLL_PERIOD }, NULL);
	if (tracees_find_parked(&tracees, (struct hold_key){ 0 }) &&
	    injection_start_at_exec(injection->process, &injection->invitation))
		injection->failure = text_copy(failure());
	tracees_free(&tracees);
	return NULL;
}

int exec_injection_begin(exec_injections *all, const struct pool *pool, pid_t process,
			 bool is_child)
{
	struct exec_injection *injection = allocate(struct exec_injection);
	int status;

	injection->invitation = pool_invitation(pool);
	injection->process = process;
	injection->is_child = is_child;
	sem_init(&injection->has_seized, 0, 0);
	status = thread_start(&injection->thread, run, injection);
	if (status) {
		free(injection);
		return fail(-status, "cannot start a thread: %s", strerror(-status));
	}
	vec_push(all, injection);
	TEMP_FAILURE_RETRY(sem_wait(&injection->has_seized));
	return injection->is_seized ? 0 : fail(EPERM, "ptrace is not allowed here");
}

pid_t exec_injection_take_failure(exec_injections *all)
{
	for (size_t i = all->count; i--;) {
		struct exec_injection *injection = all->items[i];
		pid_t failed;

		if (pthread_tryjoin_np(injection->thread, NULL))
			continue;
		vec_remove(all, &all->items[i]);
		failed = injection->failure ? injection->process : 0;
		if (failed)
			fail(EIO, "%s", injection->failure);
		free(injection->failure);
		free(injection);
		if (failed)
			return failed;
	}
	return 0;
}

void exec_injection_end_all(exec_injections *all)
{
	vec_each(injection, all) {
		__atomic_store_n(&(*injection)->is_ending, true, __ATOMIC_RELAXED);
		pthread_join((*injection)->thread, NULL);
		free((*injection)->failure);
		free(*injection);
	}
	vec_free(all);
}
