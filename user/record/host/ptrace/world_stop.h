/*
 * Keeps all threads of a process out of its code for a moment. With a fence, those that sleep in a
 * system call are left asleep. Without one, every thread is interrupted, as by a debugger.
 */
#pragma once

#include "arch/borrowing.h"
#include "user/record/host/bpf/fence.h"

struct halted_thread {
	pid_t id;
	enum fenced_state state;
	struct thread_registers registers;
	long call; /* the system call that it was last seen asleep in, or -1 */
	uint64_t asleep_ip; /* behind that call, or 0 */
	bool is_interrupted; /* by ptrace */
	bool is_resumed; /* from its stop, only to stop for another signal */
	bool is_free; /* it is stopped for no signal of the program's, so it may be borrowed */
	bool is_listed; /* otherwise it has ended */
};

struct world {
	pid_t process;
	struct fence *fence; /* or NULL */
	bool needs_loan; /* of a thread, so one is woken if all sleep */
	int failures; /* of earlier stops, in which a thread did not stop in time */
	bool has_waited; /* in vain for one to wake, so a later stop does not */
	VEC(struct halted_thread) threads; /* the caller's to free */
	uint64_t pause; /* for how long threads were being stopped */
};

/*
 * Fills in the last two members, and calls `action` from a thread that is the tracer of all. The
 * process runs on when that returns, or when uktrace dies. Fails with ESRCH if it has ended.
 */
int world_stop(struct world *world, int (*action)(struct world *world, void *context),
	       void *context);

/* Call this before a thread is borrowed, so that the fence lets its system calls pass. */
void world_lend(struct world *world, const struct halted_thread *thread);

/* These two return false if the thread has been killed. */
bool halted_thread_read(struct halted_thread *thread);
bool halted_thread_write(const struct halted_thread *thread);
