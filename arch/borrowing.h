/*
 * What it takes to have a stopped thread run code for the recorder. The thread goes through a
 * *stub*, which ends by giving it back its signal mask and registers, so it needs no tracer for
 * that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define STUB_BYTES 112

/* As in the kernel's struct pt_regs, of which ptrace has the first arch_register_bytes. */
struct thread_registers {
	uint64_t words[40];
};

extern const size_t arch_register_bytes;
extern const unsigned arch_ip_word, arch_sp_word;

/* Why the injected runtime cannot run on this machine, or NULL. */
const char *arch_injection_obstacle(void);

/* Whether a stopped thread has no register that a system call would change. */
bool arch_may_borrow(pid_t thread);

/* Of the system call that a thread sleeps in. */
uint64_t arch_call_argument(const struct thread_registers *registers, int index);

/* The number of the system call that a stopped thread has come out of with EINTR; or -1. */
long arch_interrupted_call(const struct thread_registers *stopped,
			   const struct thread_registers *asleep);

/*
 * Has that call made again, unless a handler runs first. `asleep` is the thread as it slept in it,
 * or NULL if that is unknown or a handler may be about to run.
 */
void arch_restart_call(struct thread_registers *stopped, const struct thread_registers *asleep);

struct stub {
	uint64_t address;
	uint8_t code[STUB_BYTES];
	uint64_t frame_address; /* on the thread's stack */
	uint64_t frame[28];
	size_t frame_size;
	uint64_t saved_address; /* of the saved registers in it */
	uint64_t stop_address; /* behind the system call at which a result is ready */
};

/*
 * Fills in a stub, given its address. False if that is too far from the thread's code. It may amend
 * the registers, if the kernel was about to restart the call that returns to `asleep_ip`.
 */
bool arch_make_stub(struct stub *stub, struct thread_registers *registers, uint64_t signal_mask,
		    uint64_t asleep_ip);

/* Both change a thread's registers so that it runs this, and then the stub's end. */
void arch_aim_at_system_call(struct thread_registers *registers, const struct stub *stub,
			     long number, const uint64_t arguments[6]);
void arch_aim_at_function(struct thread_registers *registers, const struct stub *stub,
			  uint64_t function, const uint64_t arguments[4]);

/* With the thread at the stub's `stop_address`. */
long arch_borrowed_result(const struct thread_registers *registers, bool of_function);

/*
 * Finds the next signal frame in `count` words of a stack at `address`, from word *at on. Sets *at
 * to the word with the interrupted instruction's address; that before it is the stack pointer.
 */
bool arch_find_signal_frame(const uint64_t *words, size_t count, uint64_t address, size_t *at);

/* The target of the long jump that these bytes at an address are; or 0. */
uint64_t arch_jump_target(const uint8_t *code, size_t length, uint64_t address);
