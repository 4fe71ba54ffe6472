#include "user/record/host/signal_sentinel.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/host/proc.h"

#define TABLE_BYTES (NSIG * sizeof(__u64))

static void watch(volatile __u64 *signalled, pid_t parent)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Under uktrace's name, `killall uktrace` would look like a signal to the group. */
	prctl(PR_SET_NAME, "signal-witness");
	close_range(0, ~0U, 0);
	while (getppid() == parent) {
		int signal = sigwaitinfo(&all, NULL);

		if (signal > 0)
			signalled[signal] = clock_now();
	}
	_exit(0);
}

int signal_sentinel_start(struct signal_sentinel *sentinel)
{
	void *table =
		mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();

	if (table == MAP_FAILED)
		return fail_errno("cannot get memory");
	sentinel->signalled = table;
	sentinel->pid = fork();
	if (!sentinel->pid)
		watch(sentinel->signalled, parent);
	return sentinel->pid < 0 ? fail_errno("cannot start a process") : 0;
}

bool signal_sentinel_is_behind(const struct signal_sentinel *sentinel)
{
	return sentinel->pid > 0 && proc_state(sentinel->pid) == 'R';
}

void signal_sentinel_stop(struct signal_sentinel *sentinel)
{
	/* If it has been killed and reaped, its id may be another's. */
	if (sentinel->pid > 0 && !waitpid(sentinel->pid, NULL, WNOHANG)) {
		kill(sentinel->pid, SIGKILL);
		waitpid(sentinel->pid, NULL, 0);
	}
	if (sentinel->signalled)
		munmap((void *)sentinel->signalled, TABLE_BYTES);
}
