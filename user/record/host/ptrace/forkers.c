#include "user/record/host/ptrace/forkers.h"

#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/thread.h"
#include "user/record/host/proc.h"

/* A busy processor keeps the forker away for sure, but is not to be had for long. */
#define BUSY_TIME (5 * MILLISECOND)
#define GLANCE (20 * MICROSECOND)

/* The call may also fail. */
#define LONGEST_FORK SECOND

#define PROCESSOR_FIELD 39

static void leave_processor(const struct forkers *forkers, int cpu)
{
	if (sched_getcpu() == cpu)
		thread_leave_cpu(pthread_self(), &forkers->allowed, cpu);
}

/* The main thread has the policy that uktrace was started with. */
static void set_real_time(bool on)
{
	struct sched_param usual = { 0 };

	sched_getparam(getpid(), &usual);
	if (!usual.sched_priority)
		sched_setscheduler(0, on ? SCHED_FIFO : sched_getscheduler(getpid()),
				   &(struct sched_param){ on });
}

void forkers_note_child(struct forkers *forkers)
{
	if (forkers->admitted)
		set_real_time(false);
	forkers->admitted = 0;
}

/* It may be moved to this processor before it forks. If it has gone to sleep, it is not forking. */
static void watch_admitted(struct forkers *forkers)
{
	char state = proc_state(forkers->admitted);
	long cpu = proc_stat_field(forkers->admitted, PROCESSOR_FIELD);

	if ((state == 'R' || state == 'D') && cpu >= 0 &&
	    clock_now() - forkers->since < LONGEST_FORK)
		leave_processor(forkers, (int)cpu);
	else
		forkers_note_child(forkers);
}

void forkers_admit(struct forkers *forkers, struct bpf_session *bpf)
{
	vec_each(request, &forkers->waiting) /* its last call has failed, as along PATH */
		if ((pid_t)request->visible_id == forkers->admitted)
			forkers_note_child(forkers);
	if (forkers->admitted)
		watch_admitted(forkers);
	while (forkers->waiting.count && !forkers->admitted) {
		struct parking_request next = forkers->waiting.items[0];

		memmove(forkers->waiting.items, forkers->waiting.items + 1,
			--forkers->waiting.count * sizeof(next));
		set_real_time(true);
		leave_processor(forkers, next.cpu);
		forkers->admitted = (pid_t)next.visible_id;
		forkers->since = clock_now();
		if (!bpf_session_end_hold(bpf, next.key))
			forkers_note_child(forkers);
	}
}

uint64_t forkers_patience(const struct forkers *forkers)
{
	if (!forkers->admitted)
		return UINT64_MAX;
	return clock_now() - forkers->since < BUSY_TIME ? 0 : GLANCE;
}
