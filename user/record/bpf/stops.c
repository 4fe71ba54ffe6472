#include "user/record/bpf/stops.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/vec.h"

/* The values in `seized`. */
static char staying, leaving;

bool stops_seize(struct stops *stops, pid_t task)
{
	long events = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		      PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;

	if (ptrace(PTRACE_SEIZE, task, NULL, events))
		return false;
	table_put(&stops->seized, task, &staying);
	return true;
}

bool stops_is_leaving(const struct stops *stops, pid_t task)
{
	return table_get(&stops->seized, task) == &leaving;
}

static void forget(struct stops *stops, pid_t task)
{
	stops->leaving -= stops_is_leaving(stops, task);
	table_remove(&stops->seized, task);
	table_remove(&stops->parked, task);
	interruptions_forget(&stops->interruptions, task);
}

void stops_let_go(struct stops *stops, pid_t task)
{
	if (table_get(&stops->seized, task) != &staying ||
	    ptrace(PTRACE_INTERRUPT, task, NULL, NULL))
		return;
	table_put(&stops->seized, task, &leaving);
	stops->leaving++;
}

void stops_let_go_all(struct stops *stops)
{
	VEC(pid_t) tasks = { 0 };

	table_each(slot, &stops->seized)
		vec_push(&tasks, (pid_t)slot->key);
	vec_each(task, &tasks)
		stops_let_go(stops, *task);
	vec_free(&tasks);
}

void stops_expect(struct stops *stops, pid_t task, int signal)
{
	table_put(&stops->parked, task, (void *)(long)signal);
}

static bool was_parked(struct stops *stops, pid_t task, long signal)
{
	if (!stops->kernel || (signal != SIGURG && signal != SIGWINCH && signal != SIGCHLD))
		return false;
	kernel_sync(stops->kernel);
	if (table_get(&stops->parked, task) != (void *)signal)
		return false;
	table_remove(&stops->parked, task);
	return true;
}

static bool stops_process(int signal)
{
	return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A child that is born while its parent is being let go must go too. */
static void note_event(struct stops *stops, pid_t task, int event)
{
	unsigned long other = 0;

	if (ptrace(PTRACE_GETEVENTMSG, task, NULL, &other) || (pid_t)other == task)
		return;
	if (event == PTRACE_EVENT_EXEC) {
		forget(stops, (pid_t)other);
		return;
	}
	if (!table_get(&stops->seized, other))
		table_put(&stops->seized, other, &staying);
	if (stops_is_leaving(stops, task))
		stops_let_go(stops, (pid_t)other);
}

/* Whether a system call would have gone on, had the task not been ptraced. */
static bool is_spurious(const struct stops *stops, pid_t task, int event, int signal)
{
	if (event)
		return event == PTRACE_EVENT_STOP && !stops_process(signal) &&
		       stops_is_leaving(stops, task);
	return signal != SIGCONT && interruptions_ignores(task, signal);
}

void stops_resume(struct stops *stops, pid_t task, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	bool in_group_stop = event == PTRACE_EVENT_STOP && stops_process(signal);
	bool at_call = signal == (SIGTRAP | 0x80), stepping;
	bool is_ours = !event && !at_call &&
		       (was_parked(stops, task, signal) ||
			tasks_obey_signal(stops->tasks, signal, clock_now()));
	long delivered = event || at_call || is_ours ? 0 : signal;

	if (!table_get(&stops->seized, task))
		table_put(&stops->seized, task, &staying);
	if (event && event != PTRACE_EVENT_STOP)
		note_event(stops, task, event);
	/* A birth or an exec is in the ring by now, and handling its record sets the probes. */
	if (stops->kernel && (event == PTRACE_EVENT_STOP || event == PTRACE_EVENT_EXEC))
		kernel_sync(stops->kernel);
	stops->interruptions.kernel = stops->kernel;
	if (at_call)
		stepping = interruptions_at_call(&stops->interruptions, task);
	else
		stepping =
			interruptions_at_stop(&stops->interruptions, task,
					      is_ours || is_spurious(stops, task, event, signal));
	if (task == stops->program)
		stops->program_stopped = in_group_stop;
	if (at_call && stepping && stops_is_leaving(stops, task))
		ptrace(PTRACE_INTERRUPT, task, NULL, NULL); /* its registers are not its own yet */
	if (!(at_call && stepping) && stops_is_leaving(stops, task)) {
		interruptions_let_go(&stops->interruptions, task);
		ptrace(PTRACE_DETACH, task, NULL, delivered);
		forget(stops, task);
	} else {
		ptrace(in_group_stop	      ? PTRACE_LISTEN :
		       stepping || stops->see ? PTRACE_SYSCALL :
						PTRACE_CONT,
		       task, NULL, delivered);
	}
}

/* A parent hears of a seized child's end only now. The wake-up is the child's doing. */
static pid_t reap(struct stops *stops, pid_t task, int *status, struct rusage *usage)
{
	if (stops->kernel)
		kernel_state(stops->kernel)->reaped = task;
	task = wait4(task, status, __WALL | WNOHANG | WUNTRACED, usage);
	if (stops->kernel)
		kernel_state(stops->kernel)->reaped = 0;
	return task;
}

/* Waiting takes the signal from a stopped task, which would lose it if uktrace then died. */
static pid_t next_change(struct stops *stops, int *status, struct rusage *usage)
{
	siginfo_t info = { 0 };

	if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) ||
	    !info.si_pid)
		return 0;
	if (info.si_code != CLD_TRAPPED || info.si_status >= 0x80)
		return reap(stops, info.si_pid, status, usage);
	*status = W_STOPCODE(info.si_status);
	return info.si_pid;
}

void stops_handle(struct stops *stops)
{
	struct rusage usage;
	int status;
	pid_t task;

	while ((task = next_change(stops, &status, &usage)) > 0) {
		if (WIFSTOPPED(status) && task == stops->program && !(status >> 16) &&
		    !table_get(&stops->seized, task)) {
			stops->program_stopped = true;
		} else if (WIFSTOPPED(status)) {
			if (stops->kernel || (stops->see && stops->see(stops->seer, task, status)))
				stops_resume(stops, task, status);
		} else {
			if (stops->see)
				stops->see(stops->seer, task, status);
			forget(stops, task);
			if (task != stops->program)
				continue;
			stops->program_ended = true;
			stops->wait_status = status;
			stops->usage = usage;
		}
	}
}

void stops_free(struct stops *stops)
{
	table_clear(&stops->seized, NULL);
	table_clear(&stops->parked, NULL);
	interruptions_free(&stops->interruptions);
}
