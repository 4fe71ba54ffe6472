/* What a thread can notice if it is woken from a system call, and then goes back into that. */
#pragma once

#include "arch/borrowing.h"

enum restart {
	RESTART_EXACT, /* nothing: the kernel restarts the call, with the time that was left */
	RESTART_REPEATED, /* nothing, if the recorder has the call made again */
	RESTART_TIMEOUT_ANEW, /* likewise, but a timeout that it has begins again */
	RESTART_NOTICED, /* it may have done a part of its work, and would return with that */
};

enum restart restart_of(pid_t thread, long call, const struct thread_registers *registers);
