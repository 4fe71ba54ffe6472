/* What the aarch64 ABI, its linkers and its C libraries fix about code. */
#include <elf.h>

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"
#include "arch/moves.h"
#include "arch/system_calls.h"

#define LONGEST_STUB 6 /* bti; adrp; ldr; add; autia1716; br */

const uint16_t arch_elf_machine = EM_AARCH64;
const char arch_name[] = "aarch64";

static bool holds(unsigned condition, uint64_t flags)
{
	bool negative = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	bool overflow = flags >> 28 & 1, not_less = negative == overflow;
	const bool pairs[] = { zero,	       carry,	 negative,	   overflow,
			       carry && !zero, not_less, not_less && !zero };

	return condition / 2 >= sizeof(pairs) || pairs[condition / 2] != (condition & 1);
}

bool arch_branch_taken(const uint8_t *code, uint64_t tested)
{
	uint32_t word = word_at(code);
	bool is_wide = bits(word, 31, 1);

	if (!tests_register(word))
		return holds(bits(word, 0, 4), tested);
	if (tests_bit(word))
		tested &= 1ULL << (32 * is_wide + bits(word, 19, 5));
	else if (!is_wide)
		tested = (uint32_t)tested;
	return !!tested == bits(word, 24, 1);
}

bool arch_follows_call(const uint8_t *end, size_t size)
{
	struct instruction insn;

	if (size < WIDTH)
		return false;
	arch_decode(end - WIDTH, WIDTH, 0, &insn);
	return insn.kind == INSN_CALL;
}

bool arch_follows_epilogue(const uint8_t *end, size_t size)
{
	struct instruction insn = { .flags = INSN_INERT };

	for (size_t back = WIDTH; back <= size && insn.flags & INSN_INERT; back += WIDTH)
		arch_decode(end - back, WIDTH, 0, &insn);
	return insn.stack_growth < 0;
}

uint64_t arch_frameless_callee(const uint8_t *code, size_t size, uint64_t address)
{
	const uint32_t copies_link = 0xaa1e03e0; /* mov xN, x30 */
	struct instruction call;

	if (size <= WIDTH || (word_at(code) & ~0x1fU) != copies_link)
		return 0;
	arch_decode(code + WIDTH, size - WIDTH, address + WIDTH, &call);
	/* Without a copy back, the address is only an argument, as for mcount(). */
	if (call.kind != INSN_CALL || call.flags & INSN_INDIRECT || size < 3 * WIDTH ||
	    word_at(code + 2 * WIDTH) != (0xaa0003fe | register_d(word_at(code)) << 16))
		return 0;
	return call.target;
}

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static const uint32_t signal_return[] = { 0xd2801168, SVC_0 };

bool arch_is_signal_return(const uint8_t *code, size_t size)
{
	return size >= sizeof(signal_return) && !memcmp(code, signal_return, sizeof(signal_return));
}

const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size)
{
	return memmem(code, size, signal_return, sizeof(signal_return));
}

uint64_t arch_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
	struct instruction page, load, insn;
	size_t at = size >= WIDTH && is_bti(word_at(code)) ? WIDTH : 0;

	if (size < at + (size_t)3 * WIDTH)
		return 0;
	arch_decode(code + at, WIDTH, address + at, &page);
	arch_decode(code + at + WIDTH, WIDTH, 0, &load);
	if (!(page.flags & INSN_NAMES_PAGE) || !(load.flags & INSN_LOADS_OFFSET) ||
	    load.reg != page.reg)
		return 0;
	for (at += (size_t)2 * WIDTH; at < size && at < (size_t)LONGEST_STUB * WIDTH; at += WIDTH) {
		arch_decode(code + at, size - at, 0, &insn);
		if (insn.kind == INSN_JUMP && insn.reg < STACK_POINTER &&
		    load.written >> insn.reg & 1)
			return page.target + load.target;
		if (insn.kind != INSN_PLAIN)
			break;
	}
	return 0;
}

/* No instruction is known, so Rust's parameters are shown as unknown instead of traced back. */
bool arch_decode_move(const uint8_t *code __attribute__((unused)),
		      size_t size __attribute__((unused)),
		      struct move *move __attribute__((unused)))
{
	return false;
}

const uint8_t arch_system_call[] = { 0x01, 0x00, 0x00, 0xd4 };
const size_t arch_system_call_length = sizeof(arch_system_call);
const uint8_t arch_call_number_register = 8;

bool arch_sets_call_number(const uint8_t *code, size_t size, uint32_t *number)
{
	uint32_t word = size < WIDTH ? NOP : word_at(code);

	*number = bits(word, 5, 16);
	return (word & 0x7fe0001f) == 0x52800008; /* movz w8 or x8, with no shift */
}
