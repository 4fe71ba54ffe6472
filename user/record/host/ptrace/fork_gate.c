#include "user/record/host/ptrace/fork_gate.h"

#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/thread.h"
#include "user/record/host/proc.h"

/* Busy-waiting keeps the forking thread off this CPU for sure, but is too costly for long. */
#define BUSY_TIME (5 * MILLISECOND)
#define POLL_INTERVAL (20 * MICROSECOND)

/* The call may also fail. */
#define LONGEST_FORK SECOND

#define PROCESSOR_FIELD 39

static void leave_processor(const struct fork_gate *gate, int cpu)
{
	if (sched_getcpu() == cpu)
		thread_leave_cpu(pthread_self(), &gate->allowed, cpu);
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

void fork_gate_note_child(struct fork_gate *gate)
{
	if (gate->admitted)
		set_real_time(false);
	gate->admitted = 0;
}

/* It may be moved to this processor before it forks. If it has gone to sleep, it is not forking. */
static void watch_admitted(struct fork_gate *gate)
{
	char state = proc_state(gate->admitted);
	long cpu = proc_stat_field(gate->admitted, PROCESSOR_FIELD);

	if ((state == 'R' || state == 'D') && cpu >= 0 && clock_now() - gate->since < LONGEST_FORK)
		leave_processor(gate, (int)cpu);
	else
		fork_gate_note_child(gate);
}

void fork_gate_admit(struct fork_gate *gate, struct bpf_session *bpf)
{
	vec_each(request, &gate->waiting) /* its last call has failed, as along PATH */
		if ((pid_t)request->visible_id == gate->admitted)
			fork_gate_note_child(gate);
	if (gate->admitted)
		watch_admitted(gate);
	while (gate->waiting.count && !gate->admitted) {
		struct parking_request next = gate->waiting.items[0];

		memmove(gate->waiting.items, gate->waiting.items + 1,
			--gate->waiting.count * sizeof(next));
		set_real_time(true);
		leave_processor(gate, next.cpu);
		gate->admitted = (pid_t)next.visible_id;
		gate->since = clock_now();
		if (!bpf_session_end_hold(bpf, next.key))
			fork_gate_note_child(gate);
	}
}

uint64_t fork_gate_timeout(const struct fork_gate *gate)
{
	if (!gate->admitted)
		return UINT64_MAX;
	return clock_now() - gate->since < BUSY_TIME ? 0 : POLL_INTERVAL;
}
