/* Machine instructions, reduced to what probe planning needs to know about them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "arch/traits.h"

enum instruction_kind {
	INSN_INVALID, /* bytes that do not decode */
	INSN_PLAIN,
	INSN_SLOW, /* may take long or never finish, like a system call */
	INSN_TRAP, /* is not followed by the next instruction */
	INSN_CALL,
	INSN_JUMP,
	INSN_BRANCH, /* a conditional jump */
	INSN_RETURN,
};

/* What the kernel does when a uprobe on the instruction is hit, cheapest first. */
enum probe_class {
	PROBE_EMULATED,
	PROBE_WIDE_NOP, /* a nop that is emulated by recent kernels only */
	PROBE_STEPPED,
	PROBE_REFUSED, /* the kernel refuses it, or does not run it faithfully */
};

enum instruction_flag {
	INSN_INDIRECT = 1 << 0, /* the destination comes from a register or from memory */
	INSN_READS_SLOT = 1 << 1, /* a call, jump or load through the pointer stored at `target` */
	INSN_NAMES_ADDRESS = 1 << 2, /* computes `target` from its own position */
	INSN_NAMES_NUMBER = 1 << 3, /* holds `target`, an address if the file has a fixed one */
	INSN_PADDING = 1 << 4,
	INSN_STACK_UNKNOWN = 1 << 5, /* moves the stack pointer by an amount not known here */
	INSN_STACK_SHRINKS = 1 << 6, /* with INSN_STACK_UNKNOWN: back to the frame pointer */
	INSN_LOADS_STACK = 1 << 7, /* sets the stack pointer from a register */
	INSN_FETCHES_STACK = 1 << 8, /* sets it from memory outside the frame */
	INSN_TABLE_JUMP = 1 << 9, /* an indirect jump that the compiler marked as a switch */
	INSN_SAVES_STACK = 1 << 10, /* stores the stack pointer in memory */
	INSN_INERT = 1 << 11, /* only marks a landing place, or guards the return address */

	/* With BUILDS_ADDRESSES. */
	INSN_NAMES_PAGE = 1 << 12, /* puts `target` into `reg` */
	INSN_ADDS_OFFSET = 1 << 13, /* adds `target` to `reg` */
	INSN_LOADS_OFFSET = 1 << 14, /* loads a pointer from that sum */
	INSN_COPIES_STACK = 1 << 15, /* puts the stack pointer in another register */

	INSN_IMMOVABLE = 1 << 16, /* nothing can stand for it at another address */
	INSN_FAULTLESS = 1 << 17, /* raises no signal, unless the stack overflows */

	/* It reads or writes memory at an address, or with an offset, of 32 bits or more. */
	INSN_ACCESSES_TARGET = 1 << 24,
	INSN_ACCESSES_ELSEWHERE = 1 << 25, /* since `target` holds its other operand */
	INSN_ABSOLUTE = 1 << 26, /* with either: it does not count from the instruction */

	/* These are of the kind that the retpoline means. See arch/idioms.h. */
	INSN_RETPOLINE = 1 << 27, /* all of one */
	INSN_ENTERS_THUNK = 1 << 28, /* a direct call or jump to the one at `target` */
};

#define NO_REGISTER 0xff

struct instruction {
	uint64_t address;
	uint64_t target; /* of a direct call or jump; otherwise as `flags` say */
	int32_t stack_growth; /* bytes; negative when the stack shrinks; 0 for calls */
	uint32_t written; /* general registers that may change, one bit each */
	uint32_t flags;
	uint8_t length;
	uint8_t kind;
	uint8_t probe;
	uint8_t reg; /* what a slot is loaded into, or what holds an indirect destination */
};

/* The ELF machine number and the name of the processor that uktrace was built for. */
extern const uint16_t arch_elf_machine;
extern const char arch_name[];

/* Decodes the instruction at the start of `size` (at least 1) bytes. Not thread-safe. */
void arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *insn);

/* Writes the instruction in assembly language. */
void arch_disassemble(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room);

/* Whether a conditional jump is taken, given its operand, or else the processor's flags. */
bool arch_branch_taken(const uint8_t *code, uint64_t tested);

/*
 * Where an indirect call or jump goes, given the general registers in their encoding order.
 * Returns the destination; if *in_memory is set, the address at which it is stored.
 * A branch that tests a register has that as its operand.
 */
struct operand {
	uint8_t base, index, scale; /* registers, or NO_REGISTER */
	bool in_memory, relative; /* `relative`: the displacement counts from the instruction */
	int32_t displacement;
};
bool arch_indirect_operand(const uint8_t *code, size_t size, struct operand *operand);

/* Whether the `size` bytes that end at `end` finish with a call instruction. */
bool arch_follows_call(const uint8_t *end, size_t size);

/* Only with HAS_LINK_REGISTER: whether they finish by taking a frame off the stack. */
bool arch_follows_epilogue(const uint8_t *end, size_t size);

/* As memmem(), but several times faster if the last of the bytes is rare in code. */
static inline const uint8_t *find_code(const uint8_t *code, size_t size, const uint8_t *bytes,
				       size_t length)
{
	size_t last = length - 1;

	for (const uint8_t *at = code + last;
	     size > last && (at = memchr(at, bytes[last], code + size - at)); at++)
		if (*(at - last) == *bytes && !memcmp(at - last, bytes, last))
			return at - last;
	return NULL;
}

/* Whether this is the code that a signal handler returns to. */
bool arch_is_signal_return(const uint8_t *code, size_t size);

/* The first such code that C libraries have, or NULL. */
const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size);

/*
 * Only with HAS_LINK_REGISTER: the callee, if the code begins with a call that makes no frame and
 * keeps the return address in another register; otherwise 0.
 */
uint64_t arch_frameless_callee(const uint8_t *code, size_t size, uint64_t address);

/* The address of the pointer that a linker's stub jumps through, or 0 if this is no stub. */
uint64_t arch_stub_slot(const uint8_t *code, size_t size, uint64_t address);

/* Where an integer or a pointer is returned. */
#define RESULT_REGISTER 0
