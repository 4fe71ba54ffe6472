#include "user/record/host/seccomp.h"

#include <errno.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/record/host/proc.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool kills_for_bpf, kills_for_perf;

/* The call gets no valid arguments. The child sends no SIGCHLD, and dumps no core. */
static bool kills_for(long call, long first_argument)
{
	long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
	int ending = 0;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(call, first_argument, 0, 0, 0, 0);
		syscall(SYS_exit_group, 0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid((pid_t)child, &ending, __WCLONE));
	return WIFSIGNALED(ending);
}

/* Both at once, since a child that came later could be taken for the traced program. */
static void try_calls(void)
{
	if (proc_status_number(0, "Seccomp:", 10)) {
		kills_for_bpf = kills_for(SYS_bpf, BPF_PROG_LOAD);
		kills_for_perf = kills_for(SYS_perf_event_open, 0);
	}
}

bool seccomp_kills_for_bpf(void)
{
	pthread_once(&once, try_calls);
	return kills_for_bpf;
}

int seccomp_perf_event_open(struct perf_event_attr *attributes, pid_t task, int cpu)
{
	long fd;

	pthread_once(&once, try_calls);
	if (kills_for_perf)
		return -EPERM;
	fd = syscall(SYS_perf_event_open, attributes, task, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}
