/* Runs at the start of the C library's functions that make tasks and programs, or manage memory. */
#include <errno.h>
#include <linux/fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/resource.h>

#include "mcount-compat/blocks.h"
#include "mcount-compat/environment.h"
#include "mcount-compat/faults.h"
#include "mcount-compat/limits.h"
#include "mcount-compat/records.h"
#include "mcount-compat/requests.h"
#include "mcount-compat/signal_stacks.h"
#include "mcount-compat/start.h"
#include "mcount-compat/text.h"
#include "mcount-compat/unwinders.h"

hook_handler intercepts_handle;

#define X_OK 1

/* The recorder keeps the frames that are open at this record, for the child to inherit. */
static void before_fork(uint64_t flags, bool same_stack)
{
	uint64_t number = __atomic_add_fetch(&pool->forks, 1, __ATOMIC_RELAXED);

	if (flags & CLONE_SETTLS && flags & CLONE_VM)
		return;
	records_put(HOOK_FORK, number * 2 + same_stack, 0, NULL);
	thread.fork = number;
	if (!(flags & CLONE_VM))
		return;
	if (thread.sharing != SHARED_FOR_GOOD)
		thread.sharing = flags & CLONE_VFORK ? SHARED_BY_VFORK : SHARED_FOR_GOOD;
	store(&thread.permit, NO_PERMIT);
}

/* The environment follows the arguments, which are at `index` among the call's. */
static void before_exec(int directory, const char *path, const struct system_call *call, int index)
{
	uint64_t *environment = call_argument(call, index + 1);
	/* A search along PATH tries many that are not there. The kernel also checks the pointer. */
	long missing = is_filtered || !path ? 0 : SYSTEM(faccessat, directory, path, X_OK);
	enum exec_answer follow = EXEC_GOES_ALONE;

	if (missing && (missing == -EFAULT || *path))
		return;
	/* A filter outlives the exec, and may forbid the calls that the runtime starts with. */
	if (!is_filtered && !is_attached && environment_can_follow((char **)*environment))
		follow =
			requests_follow_exec(directory, path, (char **)*call_argument(call, index));
	/* A posix_spawn's child runs on its parent's storage, and has no records of its own. */
	if (thread.sharing != UNSHARED || thread.cursor.task == (uint32_t)SYSTEM(gettid, 0))
		records_put(HOOK_EXEC,
			    follow	       ? EXEC_FOLLOWED :
			    waits_are_futile() ? EXEC_UNANSWERED :
						 EXEC_UNFOLLOWED,
			    0, NULL);
	else if (!follow && !is_attached)
		__atomic_fetch_add(&pool->unfollowed, 1, __ATOMIC_RELAXED);
	if (follow == EXEC_PRELOADS)
		*environment = (uintptr_t)environment_for_exec((char **)*environment);
}

/* Strict seccomp takes the cycle counter away too, and reading it would then be fatal. */
static bool forbids_clock(uint64_t number, int first, uint64_t second)
{
	if (number == SYS_seccomp)
		return first == SECCOMP_SET_MODE_STRICT;
	return number == SYS_prctl && ((first == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT) ||
				       (first == PR_SET_TSC && second == PR_TSC_SIGSEGV));
}

static bool installs_filter(uint64_t number, uint64_t first)
{
	return number == SYS_seccomp || (number == SYS_prctl && (int)first == PR_SET_SECCOMP);
}

static void stop_before_clock_is_lost(void)
{
	records_put(HOOK_CLOCK_LOST, 0, 0, NULL);
	store(&process.permit, 0);
	session = NULL;
}

static void before_syscall(uint64_t number, uint64_t first, uint64_t second)
{
	if (forbids_clock(number, (int)first, second))
		stop_before_clock_is_lost();
	else if (installs_filter(number, first))
		store(&pool->sandboxed, true);
	else if (number == SYS_clone)
		before_fork(first, !second);
#ifdef SYS_fork
	else if (number == SYS_fork)
		before_fork(0, true);
#endif
}

/* These go on after the tracing has ended, since the patches and the memory stay. */
static void before_memory_call(uint64_t number, const struct system_call *call)
{
	int first = (int)*call_argument(call, 0);

	if (number == SYS_sigaltstack)
		signal_stacks_intercept(call);
	else if (is_attached) /* its patches hold page by page, and it keeps its own limits */
		return;
	else if (number == SYS_madvise)
		text_madvise(call);
	else if (number == SYS_mmap)
		text_mmap(call);
	else if (number == SYS_mremap)
		text_mremap(call);
	else if (number == SYS_mprotect)
		text_mprotect(call);
	else if (number == SYS_mlockall)
		limits_mlockall(call);
	else if (number == SYS_getrlimit && first == RLIMIT_AS)
		limits_prlimit(call, -1, 1);
	else if (number == SYS_setrlimit && first == RLIMIT_AS)
		limits_prlimit(call, 1, -1);
	else if (number == SYS_prlimit64 && (int)*call_argument(call, 1) == RLIMIT_AS &&
		 (!first || first == (int)load(&process.id)))
		limits_prlimit(call, 2, 3);
}

void intercepts_handle(struct saved_registers *registers, uint64_t *sp, int32_t word)
{
	static const uint16_t numbers[] = {
		[INTERCEPT_MADVISE] = SYS_madvise,	   [INTERCEPT_MMAP] = SYS_mmap,
		[INTERCEPT_MREMAP] = SYS_mremap,	   [INTERCEPT_MPROTECT] = SYS_mprotect,
		[INTERCEPT_MLOCKALL] = SYS_mlockall,	   [INTERCEPT_GETRLIMIT] = SYS_getrlimit,
		[INTERCEPT_SETRLIMIT] = SYS_setrlimit,	   [INTERCEPT_PRLIMIT] = SYS_prlimit64,
		[INTERCEPT_SIGALTSTACK] = SYS_sigaltstack,
	};
	uint64_t first = *machine_argument(registers, 0), second = *machine_argument(registers, 1);
	uint64_t *third = machine_argument(registers, 2);
	enum intercept kind = word & HOOK_KIND_MASK;
	const struct system_call call = { registers, sp, kind == INTERCEPT_SYSCALL };

	if (kind == INTERCEPT_SYSCALL) {
		is_filtered |= installs_filter(first, second);
		before_memory_call(first, &call);
	} else if (kind == INTERCEPT_LOADER) {
		start_recording();
	} else if (kind == INTERCEPT_PRCTL) {
		is_filtered |= installs_filter(SYS_prctl, first);
	} else if (kind >= INTERCEPT_SIGALTSTACK && kind <= INTERCEPT_PRLIMIT) {
		before_memory_call(numbers[kind], &call);
		return;
	}
	if (faults_intercept(registers, sp, kind))
		return;
	if (!session && kind < INTERCEPT_FIND_OBJECT)
		return;
	switch (kind) {
	case INTERCEPT_LOADER:
		records_put(HOOK_NOTHING, 0, 0, NULL); /* a new process introduces itself */
		records_update_libraries();
		break;
	case INTERCEPT_FORK:
		before_fork(0, true);
		break;
	case INTERCEPT_VFORK:
		before_fork(CLONE_VM | CLONE_VFORK, true);
		break;
	case INTERCEPT_CLONE:
		before_fork((uint32_t)*third, false);
		break;
	case INTERCEPT_SYSCALL:
		if (first == SYS_execve)
			before_exec(AT_FDCWD, (const char *)second, &call, 1);
		else if (first == SYS_execveat)
			before_exec((int)second, (const char *)*third, &call, 2);
		else
			before_syscall(first, second, *third);
		break;
	case INTERCEPT_PRCTL:
		before_syscall(SYS_prctl, first, second);
		break;
	case INTERCEPT_EXECVE:
		before_exec(AT_FDCWD, (const char *)first, &call, 1);
		break;
	case INTERCEPT_EXECVEAT:
		before_exec((int)first, (const char *)second, &call, 2);
		break;
	case INTERCEPT_FEXECVE:
		before_exec((int)first, "", &call, 1);
		break;
	default:
		unwinders_intercept(registers, sp, kind);
	}
}
