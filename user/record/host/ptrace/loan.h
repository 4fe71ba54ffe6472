/*
 * Has a stopped thread make system calls and call functions for the recorder, with all signals
 * blocked. If uktrace dies at any point, the thread finishes the call and goes back to its own
 * work.
 */
#pragma once

#include "user/record/host/ptrace/world_stop.h"

/* Room for a stub in the last page of some code, behind its end. */
struct cave {
	uint64_t address;
	uint8_t original[STUB_BYTES];
};

typedef VEC(struct cave) cave_vec;

struct loan {
	struct halted_thread *thread;
	int memory; /* its /proc/PID/mem */
	const struct cave *cave;
	struct stub stub;
	uint64_t signal_mask;
	bool has_begun;
	bool owes_stop; /* a SIGSTOP has come meanwhile */
	int error; /* the thread has been killed, or has faulted */
};

/* Returns false, and changes nothing that the thread can notice, if it cannot be borrowed. */
bool loan_begin(struct loan *loan, struct halted_thread *thread, int memory, const cave_vec *caves);

/* These return the result, or a negative errno if the thread is gone. */
long loan_system_call(struct loan *loan, long number, const uint64_t arguments[6]);
long loan_call(struct loan *loan, uint64_t function, const uint64_t arguments[4]);

/* Puts the thread and the cave back as they were. */
void loan_end(struct loan *loan);

/* Ends the loan with a call that the thread makes once it is let go. The stub stays. */
void loan_end_with_call(struct loan *loan, uint64_t function, const uint64_t arguments[4]);

/* Takes a thread from a stop inside a system call to one just before its next instruction. */
bool loan_leave_call(pid_t thread);
