#include "user/record/bpf/stops.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/*
 * A ptrace stop is the parking thread's business, and PTRACE_CONT then fails; unless the program
 * has asked its parent to trace it.
 */
void stops_handle(struct stops *stops)
{
	const int options = WEXITED | WSTOPPED | WCONTINUED | WNOHANG;

	while (stops->program && !stops->program_ended) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, stops->program, &info, options | WNOWAIT) || !info.si_pid)
			return;
		if (info.si_code == CLD_TRAPPED) {
			ptrace(PTRACE_CONT, stops->program, NULL, (long)info.si_status);
			return;
		}
		stops->program_stopped = info.si_code == CLD_STOPPED;
		if (info.si_code == CLD_STOPPED || info.si_code == CLD_CONTINUED)
			waitid(P_PID, stops->program, &info, options & ~WEXITED);
		else
			stops->program_ended =
				wait4(stops->program, &stops->wait_status, 0, &stops->usage) > 0;
	}
}
