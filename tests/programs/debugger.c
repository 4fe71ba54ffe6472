/* Programs that control processes themselves. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

LEAF(done)

INLINE int status_of(pid_t child, int options)
{
	int status;

	CHECK(waitpid(child, &status, options) == child);
	return status;
}

SCENARIO(trace_me)
{
	CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
	done();
	return 0;
}

SCENARIO(child_asks)
{
	pid_t child = fork();

	if (!child)
		_exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGUSR1));
	CHECK(status_of(child, 0) == W_STOPCODE(SIGUSR1));
	CHECK(!ptrace(PTRACE_CONT, child, 0, 0));
	CHECK(!status_of(child, 0));
	done();
	return 0;
}

INLINE void visit(pid_t process)
{
	CHECK(!ptrace(PTRACE_ATTACH, process, 0, 0));
	CHECK(WIFSTOPPED(status_of(process, 0)));
	CHECK(!ptrace(PTRACE_DETACH, process, 0, 0));
}

SCENARIO(attach_to_child)
{
	pid_t child = fork();

	if (!child)
		_exit(sleep(10));
	visit(child);
	kill(child, SIGKILL);
	CHECK(status_of(child, 0) == SIGKILL);
	done();
	return 0;
}

SCENARIO(attach_to_parent)
{
	pid_t child = fork();

	if (!child) {
		visit(getppid());
		_exit(0);
	}
	CHECK(!status_of(child, 0));
	done();
	return 0;
}
