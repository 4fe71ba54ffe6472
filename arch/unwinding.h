/* What a stack walk needs to know about the processor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/traits.h"

/* None of a zeroed set is known. */
struct registers {
	uint64_t values[UNWIND_REGISTERS];
	uint64_t known; /* one bit each */
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1ULL << number;
}

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

/* From the words of the kernel's struct pt_regs, with which ptrace's registers begin too. */
struct registers arch_registers_from_kernel(const void *words);

/* From the UNWIND_REGISTERS words of a perf sample whose sample_regs_user is this mask. */
extern const uint64_t arch_perf_register_mask;
struct registers arch_registers_from_perf(const void *words);

/* Whether a function gives this register back to its caller as it got it. */
bool arch_unwind_preserves(unsigned number);

/* Where a signal's frame holds a register, from the stack pointer once the handler has returned. */
uint64_t arch_signal_register_offset(unsigned number);

/* A return address, without the signature that pointer authentication may have put into it. */
uint64_t arch_strip_signature(uint64_t address);

/* The first instructions with which libgcc's unwinder takes a handler's stack; or NULL. */
const uint8_t *arch_find_handler_jump(const uint8_t *code, size_t size);

/* How the frame of a function is found without call-frame information. */
enum bare_frame {
	BARE_UNKNOWN, /* it keeps no frame pointer */
	BARE_EMPTY, /* nothing but what the call pushed is on the stack */
	BARE_PUSHED, /* and below it the caller's frame pointer */
	BARE_LINKED, /* the frame pointer points to those two */
};

/*
 * `offset` is where the function that begins with `code` goes on. Sets *above if the frame address
 * lies further above those two than just behind them: to its distance from the first.
 */
enum bare_frame arch_bare_frame(const uint8_t *code, size_t size, uint64_t offset, uint64_t *above);
