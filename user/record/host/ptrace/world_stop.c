#include "user/record/host/ptrace/world_stop.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/thread.h"
#include "user/record/host/proc.h"
#include "user/record/host/ptrace/restarts.h"
#include "user/record/host/ptrace/tracees.h"

#define POLL_PERIOD (10 * MICROSECOND)
#define SLOW_POLL_PERIOD (200 * MICROSECOND)

/* A thread that blocks all signals mostly does so for less than this. */
#define LOOSE_TIME (2 * MILLISECOND)

/* The others are held no longer for a thread that does not stop. It may only lack a processor, so
 * each stop that fails doubles this for the next. */
#define FIRST_PATIENCE (50 * MILLISECOND)
#define MOST_DOUBLINGS 5

/* For a sleeper to wake by itself, if waking it would restart a timeout. */
#define LONGEST_WAIT_FOR_LOAN (300 * MILLISECOND)

/* A signal of the fence's may be on its way during the first. */
#define CALM_ROUNDS 2
#define LONGEST_SETTLING SECOND

#define BIT(signal) (1ULL << ((signal)-1))

#define SYNCHRONOUS_SIGNALS \
	(BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) | BIT(SIGSYS))

/* The C library's handler ignores one that it has not sent, and no program can block it. */
#define SIGSETXID 33

struct stopper {
	struct world *world;
	int (*action)(struct world *world, void *context);
	void *context;
	pid_t tracer;
	struct tracees tracees;
	struct table places; /* by id: 1 more than the thread's index */
	fenced_thread_vec listed;
	uint64_t ignored_signals, start, last_stop;
	uint64_t poll_period; /* grows while no thread stops, as one may need this processor */
	int status;
	char *failure;
};

bool halted_thread_read(struct halted_thread *thread)
{
	return !ptrace(PTRACE_GETREGSET, thread->id, NT_PRSTATUS,
		       &(struct iovec){ &thread->registers, arch_register_bytes });
}

bool halted_thread_write(const struct halted_thread *thread)
{
	return !ptrace(PTRACE_SETREGSET, thread->id, NT_PRSTATUS,
		       &(struct iovec){ (void *)&thread->registers, arch_register_bytes });
}

static void nap(uint64_t length)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)length }, NULL);
}

static int aim_fence(struct stopper *stopper)
{
	const uint64_t unusable = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGTSTP) | BIT(SIGTTIN) |
				  BIT(SIGTTOU) | SYNCHRONOUS_SIGNALS | ~(BIT(SIGSYS) - 1);
	pid_t process = stopper->world->process;
	uint64_t caught = proc_status_number(process, "SigCgt:", 16);

	stopper->ignored_signals =
		proc_status_number(process, "SigIgn:", 16) |
		((BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGCONT)) & ~caught);
	if (!stopper->world->fence)
		return 0;
	return fence_aim(stopper->world->fence, process,
			 (stopper->ignored_signals & ~unusable) | (caught & BIT(SIGSETXID)));
}

/* The kernel's workers for io_uring are listed as threads, but run none of the program's code. */
static void list_without_fence(struct stopper *stopper)
{
	index_vec ids = proc_threads(stopper->world->process);

	stopper->listed.count = 0;
	vec_each(id, &ids) {
		uintptr_t place = (uintptr_t)table_get(&stopper->places, *id);
		bool is_stopped =
			place && stopper->world->threads.items[place - 1].state == FENCED_STOPPED;
		char *name = place ? NULL : proc_name((pid_t)*id);

		if (is_stopped ||
		    (proc_is_running((pid_t)*id) && !(name && text_starts_with(name, "iou-"))))
			vec_push(&stopper->listed, { *id, FENCED_STOPPED, .call = -1 });
		free(name);
	}
	vec_free(&ids);
}

static int refuse(const struct world *world, pid_t thread)
{
	pid_t tracer = (pid_t)proc_status_number(thread, "TracerPid:", 10);

	if (tracer)
		return fail(EBUSY, "process %d is being debugged by process %d; detach that first",
			    world->process, tracer);
	return fail(
		EPERM,
		"uktrace may not ptrace process %d; run it with sudo, or set kernel.yama.ptrace_scope to 0",
		world->process);
}

/* Sets *found to NULL for a thread that has ended. */
static int find_or_seize(struct stopper *stopper, pid_t id, struct halted_thread **found)
{
	struct world *world = stopper->world;

	*found = NULL;
	if (!table_get(&stopper->places, id)) {
		if (!tracees_seize(&stopper->tracees, id, PTRACE_O_TRACESYSGOOD))
			return proc_is_running(id) ? refuse(world, id) : 0;
		vec_push(&world->threads, { id, FENCED_RUNNING, .call = -1 });
		table_put(&stopper->places, id, (void *)world->threads.count);
	}
	*found = &world->threads.items[(uintptr_t)table_get(&stopper->places, id) - 1];
	return 0;
}

/*
 * A seized thread is woken even by a signal that the process ignores. The kernel restarts most
 * calls then, but a few, such as epoll_wait, would fail.
 */
static void undo_interruption(struct halted_thread *thread, const struct thread_registers *asleep)
{
	long call = arch_interrupted_call(&thread->registers, asleep);

	if (call < 0 || call == SYS_close || call == SYS_connect)
		return;
	arch_restart_call(&thread->registers, asleep);
	halted_thread_write(thread);
}

/* Waiting for a stop takes its signal away, so that even uktrace's death does not deliver it. */
static void take_stop(struct stopper *stopper, struct halted_thread *thread)
{
	struct thread_registers asleep = thread->registers;
	bool is_event, is_from_fence, is_ignored;
	siginfo_t stop;

	if (ptrace(PTRACE_GETSIGINFO, thread->id, NULL, &stop) || !halted_thread_read(thread))
		return;
	is_event = stop.si_code >> 8 == PTRACE_EVENT_STOP;
	is_ignored = !is_event && stopper->ignored_signals & BIT(stop.si_signo) &&
		     (stop.si_code <= 0 || !(BIT(stop.si_signo) & SYNCHRONOUS_SIGNALS));
	is_from_fence = stopper->world->fence && stop.si_code == SI_KERNEL &&
			(is_ignored || stop.si_signo == SIGSETXID || stop.si_signo == SIGSTOP);
	thread->state = FENCED_STOPPED;
	stopper->poll_period = 0;
	stopper->last_stop = clock_now();
	thread->is_free = is_event ? stop.si_signo == SIGTRAP : is_from_fence || is_ignored;
	if (thread->is_free && !is_event)
		waitid(P_PID, thread->id, &stop, WSTOPPED | WNOHANG | __WALL);
	if (thread->is_free)
		undo_interruption(thread, thread->call >= 0 && !is_from_fence ? &asleep : NULL);
	if (is_from_fence) {
		thread->call = -1;
		thread->asleep_ip = 0;
	}
}

static void interrupt(struct halted_thread *thread)
{
	if (!thread->is_interrupted)
		ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
	thread->is_interrupted = true;
}

/*
 * A thread that the fence met just as it was stopping has a second signal. SIGSTOP would stop the
 * process once uktrace has gone, so the thread is made to take that at once.
 */
static bool resume_for_stop_signal(const struct halted_thread *thread,
				   const struct fenced_thread *seen)
{
	return seen->pending_signals & BIT(SIGSTOP) && thread->is_free &&
	       !ptrace(PTRACE_CONT, thread->id, NULL, 0);
}

static void update(struct stopper *stopper, struct halted_thread *thread,
		   const struct fenced_thread *seen)
{
	thread->is_listed = true;
	if (thread->state == FENCED_STOPPED)
		return;
	if (!stopper->world->fence && !thread->is_interrupted) {
		thread->asleep_ip = proc_sleeping_ip(thread->id);
		interrupt(thread);
	}
	thread->state = FENCED_RUNNING;
	if (seen->state == FENCED_STOPPED) {
		take_stop(stopper, thread);
	} else if (seen->state == FENCED_ASLEEP && !thread->is_interrupted) {
		thread->state = FENCED_ASLEEP;
		thread->call = seen->call;
		memcpy(thread->registers.words, seen->registers, sizeof(seen->registers));
		thread->asleep_ip = thread->registers.words[arch_ip_word];
	}
}

/* Seizes the threads that are new. Sets *is_quiet if none can run the program's code now. */
static int survey(struct stopper *stopper, bool *is_quiet)
{
	struct world *world = stopper->world;
	size_t known = world->threads.count;
	cpu_set_t busy = { 0 };
	int status = world->fence ? fence_list(world->fence, &stopper->listed) : 0;

	if (!world->fence)
		list_without_fence(stopper);
	if (!status && !stopper->listed.count)
		return fail(ESRCH, "process %d has ended", world->process);
	vec_each(thread, &world->threads)
		thread->is_listed = false;
	*is_quiet = true;
	vec_each(seen, &stopper->listed) {
		struct halted_thread *thread = NULL;

		status = status ?: find_or_seize(stopper, (pid_t)seen->id, &thread);
		if (thread)
			update(stopper, thread, seen);
		if (thread && thread->state == FENCED_STOPPED &&
		    resume_for_stop_signal(thread, seen))
			*thread = (struct halted_thread){ thread->id, FENCED_RUNNING, .call = -1,
							  .is_listed = true };
		*is_quiet &= thread && thread->state != FENCED_RUNNING;
		if (seen->state == FENCED_RUNNING)
			CPU_SET(seen->cpu, &busy);
	}
	*is_quiet &= world->threads.count == known;
	for (int cpu = 0; stopper->start && CPU_COUNT(&busy); CPU_CLR(cpu, &busy), cpu++)
		if (CPU_ISSET(cpu, &busy) && cpu != sched_getcpu())
			fence_interrupt(world->fence, cpu);
	return status;
}

/* Whether a thread can be borrowed. If none can, it may wake one, or fail. */
static int find_loan(struct stopper *stopper, bool *has_loan)
{
	bool is_late = clock_now() - stopper->start > LONGEST_WAIT_FOR_LOAN, holds_any = false;
	struct halted_thread *exact = NULL, *repeatable = NULL;

	stopper->world->has_waited |= is_late;
	*has_loan = !stopper->world->needs_loan;
	vec_each(thread, &stopper->world->threads) {
		enum restart restart;

		*has_loan = *has_loan ||
			    (thread->is_listed && thread->is_free && arch_may_borrow(thread->id));
		holds_any |= thread->is_listed && thread->state == FENCED_STOPPED;
		if (!thread->is_listed || thread->state != FENCED_ASLEEP)
			continue;
		restart = restart_of(thread->id, thread->call, &thread->registers);
		if (restart == RESTART_EXACT)
			exact = thread;
		else if (restart == RESTART_REPEATED ||
			 (restart == RESTART_TIMEOUT_ANEW && stopper->world->has_waited))
			repeatable = thread;
	}
	if (!*has_loan && (exact || repeatable))
		interrupt(exact ?: repeatable);
	else if (!*has_loan && (is_late || holds_any))
		return fail(EAGAIN, "no thread of process %d can be disturbed just now",
			    stopper->world->process);
	return 0;
}

static bool is_all_asleep(const struct world *world)
{
	vec_each(thread, &world->threads)
		if (thread->is_listed && thread->state != FENCED_ASLEEP)
			return false;
	return true;
}

/* Only the C library and the runtime block SIGSETXID, and briefly, so that is waited out at first.
 */
static bool may_block_for_long(const struct stopper *stopper)
{
	return !(fence_state(stopper->world->fence)->harmless_signals & BIT(SIGSETXID)) ||
	       stopper->world->failures == MOST_DOUBLINGS;
}

static int gather(struct stopper *stopper)
{
	struct world *world = stopper->world;
	volatile struct fence_state *fence = world->fence ? fence_state(world->fence) : NULL;
	uint64_t *since = &world->pause;
	bool is_quiet = false, has_loan = false;
	int status;

	if (fence)
		fence->height = FENCE_LOW;
	status = survey(stopper, &is_quiet);
	*since = stopper->start = clock_now();
	if (fence)
		fence->height = FENCE_UP;
	while (!status) {
		bool was_tight = !fence || fence->height == FENCE_TIGHT;
		uint64_t stalled;

		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		status = survey(stopper, &is_quiet);
		if (!status && is_quiet)
			status = find_loan(stopper, &has_loan);
		if (status || (is_quiet && has_loan && was_tight))
			break;
		stopper->poll_period = MIN(stopper->poll_period + POLL_PERIOD, SLOW_POLL_PERIOD);
		if (is_all_asleep(world))
			*since = clock_now();
		stalled = clock_now() - MAX(*since, stopper->last_stop);
		if (stalled > FIRST_PATIENCE << world->failures) {
			world->failures = MIN(world->failures + 1, MOST_DOUBLINGS);
			return fail(EAGAIN, "the threads of process %d do not stop",
				    world->process);
		}
		if (!was_tight && ((is_quiet && has_loan) ||
				   (stalled > LOOSE_TIME && may_block_for_long(stopper))))
			fence->height = FENCE_TIGHT;
		else
			nap(is_quiet ? SLOW_POLL_PERIOD : stopper->poll_period);
	}
	return status;
}

/* Repairs a sleeper that has woken meanwhile. Returns whether nothing is left to do. */
static bool settle(struct stopper *stopper, struct halted_thread *thread,
		   const struct fenced_thread *seen, bool is_late)
{
	bool has_stop_signal = seen->pending_signals & BIT(SIGSTOP);
	struct halted_thread copy = *thread; /* the caller is told of the first stop */

	if (seen->state != FENCED_STOPPED)
		return !has_stop_signal && !thread->is_resumed &&
		       (is_late || seen->state == FENCED_ASLEEP);
	if (thread->state != FENCED_STOPPED || thread->is_resumed)
		take_stop(stopper, &copy);
	thread->state = copy.state;
	thread->is_free = copy.is_free;
	thread->is_resumed = resume_for_stop_signal(thread, seen);
	return !thread->is_resumed;
}

/* The fence sends no SIGSTOP from here on, and none is left that would stop the process. */
static void lower_fence(struct stopper *stopper)
{
	struct world *world = stopper->world;
	uint64_t start = clock_now();
	int calm_rounds = 0;

	fence_state(world->fence)->height = FENCE_UP;
	while (calm_rounds < CALM_ROUNDS && clock_now() - start < LONGEST_SETTLING &&
	       !fence_list(world->fence, &stopper->listed)) {
		bool is_late = clock_now() - start > LOOSE_TIME, is_calm = true;

		vec_each(seen, &stopper->listed) {
			uintptr_t place = (uintptr_t)table_get(&stopper->places, seen->id);

			if (place)
				is_calm &= settle(stopper, &world->threads.items[place - 1], seen,
						  is_late);
		}
		calm_rounds = is_calm ? calm_rounds + 1 : 0;
		if (!is_calm)
			nap(4 * POLL_PERIOD);
	}
	fence_state(world->fence)->height = FENCE_DOWN;
}

/* The end of a borrowed first thread is not reported until the others have been reaped. */
static int act(void *context)
{
	struct stopper *stopper = context;

	return stopper->action(stopper->world, stopper->context);
}

/* A sleeper can be let go only by its tracer's end, which is why that is a thread of its own. */
static void *run(void *context)
{
	struct stopper *stopper = context;
	struct world *world = stopper->world;

	stopper->tracer = gettid();
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	prctl(PR_SET_TIMERSLACK, 1);
	stopper->status = aim_fence(stopper) ?: gather(stopper);
	stopper->status = stopper->status ?: tracees_reap_during(&stopper->tracees, act, stopper);
	stopper->failure = text_copy(failure());
	if (world->fence && stopper->start)
		lower_fence(stopper);
	world->pause = stopper->start ? clock_now() - world->pause : 0;
	return NULL;
}

void world_lend(struct world *world, const struct halted_thread *thread)
{
	if (world->fence)
		fence_state(world->fence)->borrowed = thread->id;
}

int world_stop(struct world *world, int (*action)(struct world *world, void *context),
	       void *context)
{
	struct stopper stopper = { world, action, context };
	pthread_t thread;
	int status;

	world->threads.count = 0;
	status = thread_start(&thread, run, &stopper);
	if (status)
		return fail(-status, "cannot start a thread: %s", strerror(-status));
	pthread_join(thread, NULL);
	while (!tgkill(getpid(), stopper.tracer, 0)) /* it lets its tracees go after the join */
		nap(POLL_PERIOD);
	if (stopper.status)
		fail(-stopper.status, "%s", stopper.failure);
	tracees_free(&stopper.tracees);
	table_clear(&stopper.places, NULL);
	vec_free(&stopper.listed);
	free(stopper.failure);
	return stopper.status;
}
