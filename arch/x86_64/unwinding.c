#include "arch/unwinding.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/reg.h>
#include <ucontext.h>

#include "arch/instruction.h"

static const struct {
	uint8_t kernel, perf, signal;
	bool preserved;
} places[UNWIND_REGISTERS] = {
	{ RAX, PERF_REG_X86_AX, REG_RAX },	  { RDX, PERF_REG_X86_DX, REG_RDX },
	{ RCX, PERF_REG_X86_CX, REG_RCX },	  { RBX, PERF_REG_X86_BX, REG_RBX, true },
	{ RSI, PERF_REG_X86_SI, REG_RSI },	  { RDI, PERF_REG_X86_DI, REG_RDI },
	{ RBP, PERF_REG_X86_BP, REG_RBP, true },  { RSP, PERF_REG_X86_SP, REG_RSP },
	{ R8, PERF_REG_X86_R8, REG_R8 },	  { R9, PERF_REG_X86_R9, REG_R9 },
	{ R10, PERF_REG_X86_R10, REG_R10 },	  { R11, PERF_REG_X86_R11, REG_R11 },
	{ R12, PERF_REG_X86_R12, REG_R12, true }, { R13, PERF_REG_X86_R13, REG_R13, true },
	{ R14, PERF_REG_X86_R14, REG_R14, true }, { R15, PERF_REG_X86_R15, REG_R15, true },
	{ RIP, PERF_REG_X86_IP, REG_RIP },
};

/* From ax to ip, and from r8 to r15. */
const uint64_t arch_perf_register_mask = 0x1ffULL << PERF_REG_X86_AX | 0xffULL << PERF_REG_X86_R8;

static uint64_t word_at(const void *words, size_t index)
{
	uint64_t word;

	memcpy(&word, (const char *)words + index * sizeof(word), sizeof(word));
	return word;
}

struct registers arch_registers_from_kernel(const void *words)
{
	struct registers registers = { 0 };

	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		registers_set(&registers, number, word_at(words, places[number].kernel));
	return registers;
}

struct registers arch_registers_from_perf(const void *words)
{
	struct registers registers = { 0 };

	for (unsigned number = 0; number < UNWIND_REGISTERS; number++) {
		uint64_t earlier = arch_perf_register_mask & ((1ULL << places[number].perf) - 1);

		registers_set(&registers, number, word_at(words, __builtin_popcountll(earlier)));
	}
	return registers;
}

bool arch_unwind_preserves(unsigned number)
{
	return places[number].preserved;
}

uint64_t arch_signal_register_offset(unsigned number)
{
	return offsetof(ucontext_t, uc_mcontext.gregs) + places[number].signal * sizeof(greg_t);
}

uint64_t arch_strip_signature(uint64_t address)
{
	return address;
}

const uint8_t *arch_find_handler_jump(const uint8_t *code, size_t size)
{
	/* mov %rcx, %rsp; and then ret, or pop %rcx and a jump */
	static const uint8_t load[] = { 0x48, 0x89, 0xcc };
	const uint8_t *end = code + size;

	for (; (code = find_code(code, end - code, load, sizeof(load))); code++)
		if (code + sizeof(load) < end &&
		    (code[sizeof(load)] == 0xc3 || code[sizeof(load)] == 0x59))
			break;
	return code;
}

enum bare_frame arch_bare_frame(const uint8_t *code, size_t size, uint64_t offset,
				uint64_t *above __attribute__((unused)))
{
	static const uint8_t mark[] = { 0xf3, 0x0f, 0x1e, 0xfa }; /* endbr64 */
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push %rbp; mov %rsp,%rbp */
	size_t start = size >= sizeof(mark) && !memcmp(code, mark, sizeof(mark)) ? sizeof(mark) : 0;
	struct instruction next;

	if (offset >= size)
		return BARE_UNKNOWN;
	arch_decode(code + offset, size - offset, 0, &next);
	if (offset <= start || next.kind == INSN_RETURN)
		return BARE_EMPTY;
	if (size - start < sizeof(prologue) ||
	    memcmp(code + start, prologue, sizeof(prologue)) != 0)
		return BARE_UNKNOWN;
	if (offset == start + 1)
		return BARE_PUSHED;
	/* Between `pop %rbp` and a tail jump, the frame pointer is the caller's already. */
	return next.kind == INSN_JUMP && code[offset - 1] == 0x5d ? BARE_UNKNOWN : BARE_LINKED;
}
