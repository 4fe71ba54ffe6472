#include "arch/unwinding.h"

#include <signal.h>
#include <ucontext.h>

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"

#define LONGEST_PROLOGUE 64

/* The kernel, perf and a signal's frame all have x0 to x30, sp and pc in this order. */
const uint64_t arch_perf_register_mask = (1ULL << UNWIND_REGISTERS) - 1;

struct registers arch_registers_from_kernel(const void *words)
{
	struct registers registers = { .known = arch_perf_register_mask };

	memcpy(registers.values, words, sizeof(registers.values));
	return registers;
}

struct registers arch_registers_from_perf(const void *words)
{
	return arch_registers_from_kernel(words);
}

bool arch_unwind_preserves(unsigned number)
{
	return (uint64_t)(CALLEE_SAVED | LINK_REGISTER_BIT) >> number & 1;
}

uint64_t arch_signal_register_offset(unsigned number)
{
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) +
	       number * sizeof(uint64_t);
}

/* xpaclri does nothing on a processor that signs no pointers. */
uint64_t arch_strip_signature(uint64_t address)
{
	register uint64_t link asm("x30") = address;

	asm("hint #7" : "+r"(link));
	return link;
}

const uint8_t *arch_find_handler_jump(const uint8_t *code, size_t size)
{
	/* add sp, sp, x4; or since gcc 14, x5 */
	for (size_t at = -(uintptr_t)code % WIDTH; at + WIDTH <= size; at += WIDTH)
		if ((word_at(code + at) & ~(1U << 16)) == 0x8b2463ff)
			return code + at;
	return NULL;
}

/* add x29, sp, #offset */
static bool links_frame(uint32_t word)
{
	return (word & 0xffc003ff) == 0x910003fd;
}

enum bare_frame arch_bare_frame(const uint8_t *code, size_t size, uint64_t offset, uint64_t *above)
{
	struct instruction insn;
	uint64_t depth = 0;

	if (offset >= size)
		return BARE_UNKNOWN;
	arch_decode(code + offset, size - offset, 0, &insn);
	if (insn.kind == INSN_RETURN ||
	    (insn.kind != INSN_CALL && offset && arch_follows_epilogue(code + offset, offset) &&
	     (insn.kind == INSN_JUMP || insn.flags & INSN_INERT)))
		return BARE_EMPTY;
	for (uint64_t at = 0; at + WIDTH <= offset; at += WIDTH) {
		arch_decode(code + at, WIDTH, 0, &insn);
		if (links_frame(word_at(code + at))) {
			*above = depth - bits(word_at(code + at), 10, 12);
			return BARE_LINKED;
		}
		depth += insn.stack_growth;
		if (insn.kind == INSN_CALL || insn.flags & INSN_STACK_UNKNOWN ||
		    (depth && at > (uint64_t)LONGEST_PROLOGUE * WIDTH))
			return BARE_UNKNOWN;
	}
	return depth ? BARE_UNKNOWN : BARE_EMPTY;
}
