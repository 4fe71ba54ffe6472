#include "user/record/host/ptrace/tracees.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/vec.h"
#include "user/record/host/bpf/watched_calls.h"
#include "user/record/host/proc.h"

#define KERNEL_ERESTARTNOINTR 513
#define CALL_STOP (SIGTRAP | 0x80)

/* A signal's handler may come between the probe and its call. It is followed for so many calls. */
#define MOST_OTHER_CALLS 32

/* It is ignored by default, so a handler for it changes nothing else. */
#define REAPING_SIGNAL SIGURG
#define REAPING_PERIOD (10 * MILLISECOND)

enum tracee_state {
	PARKED,
	FOLLOWED,
	LEAVING,
};

struct tracee {
	pid_t id;
	enum tracee_state state;
	struct hold_key hold; /* in which it was parked */
	uint64_t sp;
	unsigned other_calls;
	bool is_spawning; /* its present call is the one that it is followed for */
};

static void add(struct tracees *tracees, struct tracee tracee)
{
	free(table_get(&tracees->by_id, tracee.id));
	table_put(&tracees->by_id, tracee.id, duplicate(&tracee, sizeof(tracee)));
}

/* Returns whether the tracee has ended, and reaps it, since its parent cannot until then. */
static bool has_ended(const struct tracees *tracees, pid_t task)
{
	const int options = WEXITED | WNOHANG | __WALL;
	siginfo_t info = { 0 };

	if (waitid(P_PID, task, &info, options | WNOWAIT))
		return true;
	/* After an exec that changed a thread's id, ptrace fails until the stop is waited for. */
	if (info.si_code == CLD_TRAPPED && info.si_status >> 8 == PTRACE_EVENT_EXEC) {
		waitid(P_PID, task, &info, WSTOPPED | WNOHANG | __WALL);
		return false;
	}
	if (!info.si_pid || info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED)
		return false;
	if (task != tracees->program)
		waitid(P_PID, task, &info, options);
	return true;
}

static _Thread_local const struct tracees *volatile reaped;

static void reap_ended(int signal __attribute__((unused)))
{
	int error = errno;

	if (!reaped)
		return;
	table_each(slot, &reaped->by_id)
		has_ended(reaped, ((const struct tracee *)slot->value)->id);
	errno = error;
}

int tracees_reap_during(const struct tracees *tracees, int (*action)(void *context), void *context)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = REAPING_SIGNAL };
	const struct timespec period = { 0, REAPING_PERIOD };
	sigset_t wanted, before;
	timer_t timer;
	int status;

	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		return fail_errno("cannot make a timer");
	sigaction(REAPING_SIGNAL,
		  &(struct sigaction){ .sa_handler = reap_ended, .sa_flags = SA_RESTART }, NULL);
	sigemptyset(&wanted);
	sigaddset(&wanted, REAPING_SIGNAL);
	reaped = tracees;
	pthread_sigmask(SIG_UNBLOCK, &wanted, &before);
	timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
	status = action(context);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	reaped = NULL;
	return status;
}

struct seizure {
	pid_t task;
	long options;
};

static int send_seize(void *context)
{
	const struct seizure *seizure = context;

	return (int)ptrace(PTRACE_SEIZE, seizure->task, NULL, seizure->options);
}

/* Seizing waits for any exec in the task's process, and that for its other threads' reaping. */
bool tracees_seize(struct tracees *tracees, pid_t task, long options)
{
	struct seizure seizure = { task, options };

	if (tracees->by_id.count ? tracees_reap_during(tracees, send_seize, &seizure) :
				   send_seize(&seizure))
		return false;
	add(tracees, (struct tracee){ task, PARKED });
	return true;
}

static bool seize(struct tracees *tracees, struct tracee tracee, long options)
{
	if (!tracees_seize(tracees, tracee.id, options))
		return false;
	ptrace(PTRACE_INTERRUPT, tracee.id, NULL, NULL);
	add(tracees, tracee);
	return true;
}

bool tracees_park(struct tracees *tracees, pid_t task, struct hold_key hold)
{
	return seize(tracees, (struct tracee){ task, PARKED, hold }, 0);
}

pid_t tracees_find_parked(const struct tracees *tracees, struct hold_key hold)
{
	table_each(slot, &tracees->by_id) {
		const struct tracee *tracee = slot->value;

		if (tracee->state == PARKED && tracee->hold.task == hold.task &&
		    tracee->hold.time == hold.time)
			return tracee->id;
	}
	return 0;
}

bool tracees_follow_call(struct tracees *tracees, pid_t task, uint64_t sp)
{
	return seize(tracees, (struct tracee){ task, FOLLOWED, .sp = sp },
		     PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
			     PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
}

void tracees_release(struct tracees *tracees, pid_t task)
{
	add(tracees, (struct tracee){ task, LEAVING });
}

/* A program gains no privileges if an ordinary user ptraces its exec. */
static bool would_lose_privileges(pid_t task, int folder, uint64_t name_address)
{
	char name[PATH_MAX] = "", *path;
	int memory = proc_open(task, "mem", O_RDONLY);
	bool is_known =
		memory >= 0 && pread(memory, name, sizeof(name) - 1, (off_t)name_address) > 0;
	struct stat file;
	bool gains;

	if (memory >= 0)
		close(memory);
	path = proc_path(task, folder, name);
	gains = !is_known ||
		(!stat(path, &file) && (file.st_mode & (S_ISUID | S_ISGID) ||
					getxattr(path, "security.capability", NULL, 0) > 0));
	free(path);
	return gains;
}

static bool may_follow(pid_t task, uint64_t number, const uint64_t *arguments)
{
	if (!geteuid())
		return true;
	if (number == SYS_execve)
		return !would_lose_privileges(task, AT_FDCWD, arguments[0]);
	return number != SYS_execveat ||
	       !would_lose_privileges(task, (int)arguments[0], arguments[1]);
}

/* Whether to stay attached. A detach leaves a signal pending, so not before a blocking call. */
static bool keeps_following(struct tracee *tracee)
{
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->id, sizeof(call), &call);
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		tracee->is_spawning = watched_call_spawns(watched_call_of(call.entry.nr));
		return may_follow(tracee->id, call.entry.nr, call.entry.args);
	}
	if (tracee->is_spawning)
		return call.exit.rval == -KERNEL_ERESTARTNOINTR;
	return call.stack_pointer <= tracee->sp && ++tracee->other_calls < MOST_OTHER_CALLS;
}

/*
 * Returns whether the task is still a tracee. Its stop is never waited for: that would take the
 * signal from it, which would be lost if uktrace then died.
 */
static bool step(const struct tracees *tracees, struct tracee *tracee)
{
	siginfo_t stop;
	bool is_at_call;
	long event, signal;

	if (ptrace(PTRACE_GETSIGINFO, tracee->id, NULL, &stop))
		return !has_ended(tracees, tracee->id);
	is_at_call = stop.si_signo == SIGTRAP && stop.si_code == CALL_STOP;
	event = stop.si_code > 0 ? stop.si_code >> 8 : 0;
	signal = event || is_at_call ? 0 : stop.si_signo;
	if (tracee->state == FOLLOWED && event == PTRACE_EVENT_EXEC) {
		tracee->state = PARKED;
		return true;
	}
	if (tracee->state == FOLLOWED &&
	    (is_at_call ? keeps_following(tracee) :
			  !event || (event == PTRACE_EVENT_STOP && stop.si_signo == SIGTRAP))) {
		ptrace(PTRACE_SYSCALL, tracee->id, NULL, signal);
		return true;
	}
	return ptrace(PTRACE_DETACH, tracee->id, NULL, signal); /* fails if it has been killed */
}

bool tracees_step(struct tracees *tracees)
{
	VEC(struct tracee *) gone = { 0 };
	bool is_moving = false;

	table_each(slot, &tracees->by_id) {
		struct tracee *tracee = slot->value;

		if (tracee->state != PARKED && !step(tracees, tracee))
			vec_push(&gone, tracee);
		else
			is_moving |= tracee->state != PARKED;
	}
	vec_each(tracee, &gone) {
		table_remove(&tracees->by_id, (*tracee)->id);
		free(*tracee);
	}
	vec_free(&gone);
	return is_moving;
}

void tracees_free(struct tracees *tracees)
{
	table_clear(&tracees->by_id, free);
}
