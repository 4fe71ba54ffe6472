/* What the x86-64 ABI, its linkers and its C libraries fix about code. */
#include <elf.h>

#include "arch/instruction.h"
#include "arch/system_calls.h"

const uint16_t arch_elf_machine = EM_X86_64;
const char arch_name[] = "x86_64";

bool arch_branch_taken(const uint8_t *code, uint64_t tested)
{
	bool carry = tested & 0x1, parity = tested & 0x4, zero = tested & 0x40;
	bool sign = tested & 0x80, overflow = tested & 0x800, less = sign != overflow;
	const bool holds[] = { overflow, carry,	 zero, carry || zero,
			       sign,	 parity, less, less || zero };

	while ((*code & 0xf0) != 0x70 && (*code & 0xf0) != 0x80)
		code++; /* past prefixes and the escape byte */
	return holds[*code >> 1 & 7] != (*code & 1);
}

bool arch_follows_call(const uint8_t *end, size_t size)
{
	for (size_t length = 2; length <= 7 && length <= size; length++) {
		struct instruction insn;

		arch_decode(end - length, length, 0, &insn);
		if (insn.kind == INSN_CALL && insn.length == length)
			return true;
	}
	return false;
}

/* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
static const uint8_t wide_return[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };
static const uint8_t narrow_return[] = { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 };

bool arch_is_signal_return(const uint8_t *code, size_t size)
{
	return (size >= sizeof(wide_return) && !memcmp(code, wide_return, sizeof(wide_return))) ||
	       (size >= sizeof(narrow_return) &&
		!memcmp(code, narrow_return, sizeof(narrow_return)));
}

const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size)
{
	return find_code(code, size, wide_return, sizeof(wide_return));
}

uint64_t arch_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
	uint64_t loaded = 0;

	/* An endbr64 may come first, and in mold's stubs a load of the import's number. */
	for (size_t at = 0, count = 0; at < size && count < 3; count++) {
		struct instruction insn;

		arch_decode(code + at, size - at, address + at, &insn);
		if (insn.kind == INSN_JUMP && insn.flags & INSN_READS_SLOT)
			return insn.target;
		/* With -z retpolineplt, lld loads it for a retpoline that all the stubs share. */
		if (loaded && (insn.kind == INSN_CALL || insn.kind == INSN_JUMP))
			return loaded;
		loaded = insn.flags & INSN_READS_SLOT ? insn.target : 0;
		if (insn.kind != INSN_PLAIN || insn.stack_growth || insn.flags & INSN_PADDING)
			break;
		at += insn.length;
	}
	return 0;
}

const uint8_t arch_system_call[] = { 0x0f, 0x05 };
const size_t arch_system_call_length = sizeof(arch_system_call);
const uint8_t arch_call_number_register = 0;

bool arch_sets_call_number(const uint8_t *code, size_t size, uint32_t *number)
{
	static const struct {
		const char *opcode;
		size_t constant_bytes;
	} moves[] = { { "\xb8", 4 }, { "\x48\xc7\xc0", 4 }, { "\xb0", 1 } }; /* to eax, rax, al */

	for (size_t i = 0; i < sizeof(moves) / sizeof(moves[0]); i++) {
		size_t length = strlen(moves[i].opcode);

		if (size < length + moves[i].constant_bytes ||
		    memcmp(code, moves[i].opcode, length) != 0)
			continue;
		*number = 0;
		memcpy(number, code + length, moves[i].constant_bytes);
		return true;
	}
	return false;
}
