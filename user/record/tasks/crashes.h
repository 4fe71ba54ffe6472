/* Counts the traced processes that a fault or an abort has ended. A zeroed one has seen none. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>

struct crashes {
	uint64_t count;
	pid_t process; /* the last */
	int signal;
};

/* Takes the wait status of any task that has ended. A process that is repeated counts once. */
static inline void crashes_note(struct crashes *crashes, pid_t process, int status)
{
	const uint32_t faults = 1U << SIGSEGV | 1U << SIGBUS | 1U << SIGILL | 1U << SIGFPE |
				1U << SIGABRT | 1U << SIGTRAP | 1U << SIGSYS;

	if (WIFSIGNALED(status) && WTERMSIG(status) < 32 && faults >> WTERMSIG(status) & 1 &&
	    process != crashes->process)
		*crashes = (struct crashes){ crashes->count + 1, process, WTERMSIG(status) };
}
