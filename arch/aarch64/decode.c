/*
 * Classifies A64 instructions by bit masks, since Debian's Capstone lacks the newer ones.
 *
 * Under a uprobe the kernel emulates b, bl, b.cond, cbz, tbz, br, blr, ret, adr and adrp, and since
 * 6.13 nop. It refuses literal loads, exclusive and ordered accesses, branches that authenticate,
 * writes to system registers and most hints. It single-steps the rest. See
 * arch/arm64/kernel/probes/decode-insn.c.
 */
#include <capstone/capstone.h>
#include <stdio.h>

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"

#define ALWAYS 14 /* the first of two such conditions */

static void writes(struct instruction *insn, unsigned reg)
{
	if (reg < STACK_POINTER)
		insn->written |= 1U << reg;
}

static void writes_destination(uint32_t word, struct instruction *insn)
{
	writes(insn, register_d(word));
}

/* For instructions in which register 31 is the stack pointer. */
static void writes_any(struct instruction *insn, unsigned reg)
{
	writes(insn, reg);
	if (reg == STACK_POINTER)
		insn->flags |= INSN_STACK_UNKNOWN;
}

static void may_write_stack_pointer(uint32_t word, struct instruction *insn)
{
	writes_any(insn, register_d(word));
}

static void describe_address(uint32_t word, struct instruction *insn)
{
	insn->target = is_adrp(word) ?
			       ((insn->address >> PAGE_BITS) + adr_distance(word)) << PAGE_BITS :
			       insn->address + adr_distance(word);
	/* A linker may turn adrp into adr, to avoid an erratum of the Cortex-A53. */
	insn->flags = (is_adr(word) ? INSN_NAMES_ADDRESS : 0) |
		      (bits(insn->target, 0, PAGE_BITS) ? 0 : INSN_NAMES_PAGE);
	insn->reg = register_d(word);
	writes_destination(word, insn);
}

static void describe_sum(uint32_t word, struct instruction *insn)
{
	int32_t amount = (int32_t)bits(word, 10, 12) << (bits(word, 22, 1) ? 12 : 0);
	bool subtracts = bits(word, 30, 1);
	uint8_t from = register_n(word);

	if (register_d(word) != STACK_POINTER) {
		writes_destination(word, insn);
		/* No store takes the stack pointer itself, so it is saved by way of a copy. */
		if (from == STACK_POINTER && !amount && register_d(word) != FRAME_POINTER)
			insn->flags = INSN_SAVES_STACK;
		if (subtracts || bits(word, 22, 1) || from == STACK_POINTER)
			return;
		insn->flags = INSN_ADDS_OFFSET;
		insn->target = amount;
		insn->reg = from;
	} else if (from == STACK_POINTER) {
		insn->stack_growth = subtracts ? amount : -amount;
	} else {
		insn->flags = INSN_STACK_UNKNOWN |
			      (from == FRAME_POINTER ? INSN_STACK_SHRINKS : INSN_LOADS_STACK);
	}
}

static void describe_direct(uint32_t word, struct instruction *insn)
{
	insn->target = insn->address + WIDTH * signed_bits(word, 0, 26);
}

static void describe_call(uint32_t word, struct instruction *insn)
{
	describe_direct(word, insn);
	writes(insn, LINK_REGISTER);
}

static void describe_branch(uint32_t word, struct instruction *insn)
{
	insn->target = insn->address + WIDTH * signed_bits(word, 5, tests_bit(word) ? 14 : 19);
	if (!tests_register(word) && bits(word, 0, 4) >= ALWAYS)
		insn->kind = INSN_JUMP;
}

static void describe_indirect(uint32_t word, struct instruction *insn)
{
	insn->flags = INSN_INDIRECT;
	insn->reg = register_n(word);
	if (insn->kind == INSN_CALL)
		writes(insn, LINK_REGISTER);
}

static void write_back(uint32_t word, struct instruction *insn, int64_t offset)
{
	if (register_n(word) == STACK_POINTER)
		insn->stack_growth = (int32_t)-offset;
	writes(insn, register_n(word));
}

static bool is_of_vectors(uint32_t word)
{
	return bits(word, 26, 1);
}

static void describe_pair(uint32_t word, struct instruction *insn)
{
	unsigned size = bits(word, 30, 2);
	bool loads = bits(word, 22, 1), tags = size == 1 && !loads;

	if (loads && !is_of_vectors(word)) {
		writes_destination(word, insn);
		writes(insn, bits(word, 10, 5));
	}
	if (bits(word, 23, 1))
		write_back(word, insn,
			   signed_bits(word, 15, 7) * (is_of_vectors(word) ? 4 << size :
						       tags		   ? 16 :
									     4 << size / 2));
}

static void describe_single(uint32_t word, struct instruction *insn)
{
	if (bits(word, 22, 2) && !is_of_vectors(word))
		writes_destination(word, insn);
}

static void describe_indexed(uint32_t word, struct instruction *insn)
{
	describe_single(word, insn);
	if (bits(word, 10, 1))
		write_back(word, insn, signed_bits(word, 12, 9));
}

static void describe_word_load(uint32_t word, struct instruction *insn)
{
	writes_destination(word, insn);
	if (register_n(word) == STACK_POINTER || !insn->written)
		return;
	insn->flags = INSN_LOADS_OFFSET;
	insn->target = bits(word, 10, 12) * sizeof(uint64_t);
	insn->reg = register_n(word);
}

static void describe_literal(uint32_t word, struct instruction *insn)
{
	insn->flags = INSN_READS_SLOT;
	insn->target = insn->address + WIDTH * signed_bits(word, 5, 19);
	if (is_of_vectors(word))
		return;
	writes_destination(word, insn);
	if (bits(word, 30, 2) == 1 && insn->written)
		insn->reg = register_d(word);
}

static void describe_ordered(uint32_t word, struct instruction *insn)
{
	writes_destination(word, insn);
	writes(insn, bits(word, 10, 5));
	writes(insn, bits(word, 16, 5));
	writes(insn, bits(word, 16, 5) + 1);
}

static void describe_rare_access(uint32_t word, struct instruction *insn)
{
	describe_ordered(word, insn);
	writes_any(insn, register_n(word));
}

/* The first that matches counts. */
static const struct form {
	uint32_t mask, value;
	uint8_t kind, probe;
	void (*describe)(uint32_t word, struct instruction *insn);
	uint32_t flags, written;
} forms[] = {
	/* Arithmetic on general registers. */
	{ 0x1f000000, 0x10000000, INSN_PLAIN, PROBE_EMULATED, describe_address },
	{ 0x3f800000, 0x11000000, INSN_PLAIN, PROBE_STEPPED, describe_sum },
	{ 0x7f800000, 0x72000000, INSN_PLAIN, PROBE_STEPPED, writes_destination }, /* ands */
	{ 0x1f800000, 0x12000000, INSN_PLAIN, PROBE_STEPPED, may_write_stack_pointer },
	{ 0x3fc00000, 0x11800000, INSN_PLAIN, PROBE_STEPPED, may_write_stack_pointer }, /* addg */
	{ 0x1c000000, 0x10000000, INSN_PLAIN, PROBE_STEPPED, writes_destination },
	{ 0x3f200000, 0x0b200000, INSN_PLAIN, PROBE_STEPPED, may_write_stack_pointer },
	{ 0x1fe00000, 0x1a400000, INSN_PLAIN, PROBE_STEPPED }, /* ccmp */
	{ 0x0e000000, 0x0a000000, INSN_PLAIN, PROBE_STEPPED, writes_destination },

	/* Loads and stores. An exception between an exclusive pair makes it fail every time. */
	{ 0xffc00000, 0xf9400000, INSN_PLAIN, PROBE_STEPPED, describe_word_load },
	{ 0x3b000000, 0x39000000, INSN_PLAIN, PROBE_STEPPED, describe_single },
	{ 0x3a000000, 0x28000000, INSN_PLAIN, PROBE_STEPPED, describe_pair },
	{ 0x3b200000, 0x38000000, INSN_PLAIN, PROBE_STEPPED, describe_indexed },
	{ 0x3b200c00, 0x38200800, INSN_PLAIN, PROBE_STEPPED, describe_single },
	{ 0x3f200c00, 0x38200000, INSN_PLAIN, PROBE_STEPPED, writes_destination }, /* ldadd */
	{ 0x3b000000, 0x18000000, INSN_PLAIN, PROBE_REFUSED, describe_literal },
	{ 0xbfa00000, 0x08200000, INSN_PLAIN, PROBE_REFUSED, describe_ordered }, /* casp */
	{ 0x3f800000, 0x08000000, INSN_SLOW, PROBE_REFUSED, describe_ordered }, /* ldxr, stxr */
	{ 0x3f800000, 0x08800000, INSN_PLAIN, PROBE_REFUSED, describe_ordered }, /* ldar, cas */
	{ 0xbe800000, 0x0c000000, INSN_PLAIN, PROBE_STEPPED }, /* ld1, st1 */
	{ 0x3b200c00, 0x19000400, INSN_SLOW, PROBE_REFUSED, describe_rare_access }, /* cpy, set */
	{ 0x0a000000, 0x08000000, INSN_PLAIN, PROBE_REFUSED, describe_rare_access },

	/* Transfers. Those that authenticate come behind the plain ones. */
	{ 0xfc000000, 0x94000000, INSN_CALL, PROBE_EMULATED, describe_call },
	{ 0xfc000000, 0x14000000, INSN_JUMP, PROBE_EMULATED, describe_direct },
	{ 0xff000010, 0x54000000, INSN_BRANCH, PROBE_EMULATED, describe_branch },
	{ 0xff000010, 0x54000010, INSN_BRANCH, PROBE_REFUSED, describe_branch }, /* bc.cond */
	{ 0x7c000000, 0x34000000, INSN_BRANCH, PROBE_EMULATED, describe_branch },
	{ 0xfffffc1f, 0xd65f0000, INSN_RETURN, PROBE_EMULATED },
	{ 0xfffffc1f, 0xd63f0000, INSN_CALL, PROBE_EMULATED, describe_indirect },
	{ 0xfffffc1f, 0xd61f0000, INSN_JUMP, PROBE_EMULATED, describe_indirect },
	{ 0xfffffbff, 0xd65f0bff, INSN_RETURN, PROBE_REFUSED },
	{ 0xfefff800, 0xd63f0800, INSN_CALL, PROBE_REFUSED, describe_indirect },
	{ 0xfefff800, 0xd61f0800, INSN_JUMP, PROBE_REFUSED, describe_indirect },

	/* Hints, and the system. Signing leaves the link register unwritten: readers strip that. */
	{ 0xffffffff, NOP, INSN_PLAIN, PROBE_WIDE_NOP, NULL, INSN_PADDING },
	{ 0xffffff3f, 0xd503241f, INSN_PLAIN, PROBE_STEPPED, NULL, INSN_INERT }, /* bti */
	{ 0xffffff9f, 0xd503231f, INSN_PLAIN, PROBE_STEPPED, NULL, INSN_INERT }, /* paciasp */
	{ 0xffffff9f, 0xd503239f, INSN_PLAIN, PROBE_REFUSED, NULL, INSN_INERT }, /* autiasp */
	{ 0xffffffff, 0xd50320ff, INSN_PLAIN, PROBE_STEPPED, NULL, INSN_INERT }, /* xpaclri */
	{ 0xffffff1f, 0xd503201f, INSN_SLOW, PROBE_REFUSED }, /* yield, wfe */
	{ 0xfffff01f, 0xd503201f, INSN_PLAIN, PROBE_REFUSED, .written = 3U << 16 },
	{ 0xffffffe0, 0xd53bd040, INSN_PLAIN, PROBE_STEPPED, writes_destination }, /* tpidr_el0 */
	{ 0xffe00000, 0xd5200000, INSN_PLAIN, PROBE_REFUSED, writes_destination }, /* mrs */
	{ 0xfffff000, 0xd5031000, INSN_SLOW, PROBE_REFUSED }, /* wfet */
	{ 0xffe00000, 0xd5000000, INSN_PLAIN, PROBE_REFUSED }, /* msr, barriers, caches */
	{ 0xffe0001f, SVC_0, INSN_SLOW, PROBE_REFUSED, .written = 1U << RESULT_REGISTER },
	{ 0xff000000, 0xd4000000, INSN_TRAP, PROBE_REFUSED }, /* brk */
	{ 0xffffffff, 0x00000000, INSN_TRAP, PROBE_REFUSED, NULL, INSN_PADDING },
	{ 0xffff0000, 0x00000000, INSN_TRAP, PROBE_REFUSED }, /* udf */

	/* Vectors. Conversions and moves may write a general register, and so may SVE and SME. */
	{ 0x5f20fc00, 0x1e200000, INSN_PLAIN, PROBE_STEPPED, writes_destination },
	{ 0x5f200000, 0x1e000000, INSN_PLAIN, PROBE_STEPPED, writes_destination },
	{ 0xbfe0ec00, 0x0e002c00, INSN_PLAIN, PROBE_STEPPED, writes_destination },
	{ 0x0e000000, 0x0e000000, INSN_PLAIN, PROBE_STEPPED },
	{ 0xffa0f000, 0x04205000, INSN_PLAIN, PROBE_REFUSED, may_write_stack_pointer }, /* addvl */
	{ 0x1e000000, 0x04000000, INSN_PLAIN, PROBE_REFUSED, writes_destination },
	{ 0x9e000000, 0x80000000, INSN_PLAIN, PROBE_REFUSED },

	{ 0, 0, INSN_INVALID, PROBE_REFUSED },
};

void arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *insn)
{
	const struct form *form = forms;
	uint32_t word;

	*insn = (struct instruction){ address, .length = 1, .probe = PROBE_REFUSED,
				      .reg = NO_REGISTER };
	if (size < WIDTH || address % WIDTH)
		return;
	word = word_at(code);
	while ((word & form->mask) != form->value)
		form++;
	insn->length = WIDTH;
	insn->kind = form->kind;
	insn->probe = form->probe;
	insn->flags = form->flags;
	insn->written = form->written;
	if (form->describe)
		form->describe(word, insn);
}

void arch_disassemble(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room)
{
	static csh capstone;
	cs_insn *insn;

	if ((capstone || !cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone)) &&
	    cs_disasm(capstone, code, size, address, 1, &insn)) {
		snprintf(text, room, "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
			 insn->op_str);
		cs_free(insn, 1);
	} else {
		snprintf(text, room, ".inst 0x%08x", size < WIDTH ? 0 : word_at(code));
	}
}

bool arch_indirect_operand(const uint8_t *code, size_t size, struct operand *operand)
{
	struct instruction insn;

	arch_decode(code, size, 0, &insn);
	if (insn.kind == INSN_BRANCH && tests_register(word_at(code)))
		insn.reg = register_d(word_at(code));
	else if (!(insn.flags & INSN_INDIRECT))
		return false;
	*operand = (struct operand){ insn.reg == STACK_POINTER ? NO_REGISTER : insn.reg,
				     NO_REGISTER, .scale = 1 };
	return true;
}
