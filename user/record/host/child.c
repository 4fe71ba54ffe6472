#include "user/record/host/child.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/*
 * A ptrace stop is the parking thread's business, and PTRACE_CONT then fails; unless the program
 * has asked its parent to trace it.
 */
void child_update(struct child *child)
{
	const int options = WEXITED | WSTOPPED | WCONTINUED | WNOHANG;

	while (child->pid && !child->has_ended) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, child->pid, &info, options | WNOWAIT) || !info.si_pid)
			return;
		if (info.si_code == CLD_TRAPPED) {
			ptrace(PTRACE_CONT, child->pid, NULL, (long)info.si_status);
			return;
		}
		child->is_stopped = info.si_code == CLD_STOPPED;
		if (info.si_code == CLD_STOPPED || info.si_code == CLD_CONTINUED)
			waitid(P_PID, child->pid, &info, options & ~WEXITED);
		else
			child->has_ended =
				wait4(child->pid, &child->wait_status, 0, &child->usage) > 0;
	}
}
