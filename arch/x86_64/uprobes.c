/* What the kernel's uprobes make of each x86-64 instruction. See arch/x86/kernel/uprobes.c. */
#include "arch/x86_64/shape.h"

static bool within(uint8_t value, uint8_t first, uint8_t last)
{
	return value >= first && value <= last;
}

/* The ES, CS, SS and DS overrides, and LOCK. */
static bool has_refused_prefix(const ZydisDecodedInstruction *insn)
{
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 };

	for (size_t i = 0; i < sizeof(refused); i++)
		if (zydis_has_prefix(insn, refused[i]))
			return true;
	return false;
}

static bool is_emulated_transfer(const ZydisDecodedInstruction *insn)
{
	uint8_t op = insn->opcode;

	if (insn->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return insn->opcode_map == ZYDIS_OPCODE_MAP_0F && within(op, 0x80, 0x8f);
	return within(op, 0x70, 0x7f) || op == 0xe8 || op == 0xe9 || op == 0xeb;
}

/*
 * The everyday instructions, which every kernel steps correctly. The kernel accepts more, but
 * stepping shows through in some (pushf) and others have had faults (mov to ss, xbegin).
 */
static bool can_step(const ZydisDecodedInstruction *insn)
{
	uint8_t op = insn->opcode, extension = insn->raw.modrm.reg;

	if (insn->opcode_map == ZYDIS_OPCODE_MAP_0F && op == 0x1e)
		return insn->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return within(op, 0x10, 0x1f) || within(op, 0x28, 0x2f) || within(op, 0x40, 0x76) ||
		       within(op, 0x7e, 0x7f) || within(op, 0x90, 0x9f) || within(op, 0xa3, 0xa5) ||
		       op == 0xaf || within(op, 0xb6, 0xb8) || within(op, 0xba, 0xc6) ||
		       within(op, 0xc8, 0xfe);
	if (insn->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return false;
	if (op == 0xff)
		return extension != 3 && extension != 5;
	if (op == 0xc6 || op == 0xc7)
		return extension == 0;
	return (op < 0x40 && (op & 7) < 6) || within(op, 0x50, 0x5f) || op == 0x63 ||
	       within(op, 0x68, 0x6b) || within(op, 0x80, 0x8b) || op == 0x8d ||
	       within(op, 0x98, 0x99) || within(op, 0xa8, 0xa9) || within(op, 0xb0, 0xc3) ||
	       op == 0xc9 || within(op, 0xd0, 0xd3) || within(op, 0xd8, 0xdf) ||
	       within(op, 0xf6, 0xf7) || op == 0xfe;
}

/*
 * Some kernels turn a probed nop of five or ten bytes into a call. That may overwrite the red zone,
 * and makes a system call that a seccomp filter may not know.
 */
static bool has_optimized_length(const ZydisDecodedInstruction *insn)
{
	return insn->length == 5 || insn->length == 10;
}

/* The kernel also takes a `mov` or a `lea` from a register to itself for a nop. */
static bool may_be_nop(const struct decoded *decoded)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];

	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return to->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       from->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       to->reg.value == from->reg.value;
	case ZYDIS_MNEMONIC_LEA:
		return from->mem.base == to->reg.value && from->mem.index == ZYDIS_REGISTER_NONE;
	default:
		return decoded->insn.mnemonic == ZYDIS_MNEMONIC_NOP;
	}
}

static enum probe_class probe_class_of(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	bool bare = !insn->raw.prefix_count;

	if (has_refused_prefix(insn) || (has_optimized_length(insn) && may_be_nop(decoded)))
		return PROBE_REFUSED;
	if (is_emulated_transfer(insn))
		return zydis_has_prefix(insn, 0x66) ? PROBE_REFUSED : PROBE_EMULATED;
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH && within(insn->opcode, 0x50, 0x57) &&
	    (bare || (insn->length == 2 && zydis_has_prefix(insn, 0x41))))
		return PROBE_EMULATED;
	if (insn->mnemonic == ZYDIS_MNEMONIC_NOP && insn->opcode == 0x90 &&
	    (bare || (insn->length == 2 && zydis_has_prefix(insn, 0x66))))
		return PROBE_EMULATED;
	if (insn->mnemonic == ZYDIS_MNEMONIC_NOP && insn->opcode == 0x1f)
		return PROBE_WIDE_NOP;
	return can_step(insn) ? PROBE_STEPPED : PROBE_REFUSED;
}

void shape_classify_probe(const struct decoded *decoded, struct shape *shape)
{
	struct instruction *fixed = &shape->fixed;

	fixed->probe = fixed->kind == INSN_SLOW || fixed->kind == INSN_TRAP ?
			       PROBE_REFUSED :
			       probe_class_of(decoded);
	/* A jump to the next instruction is another nop. */
	shape->refused_if_zero = fixed->kind == INSN_JUMP && !(fixed->flags & INSN_INDIRECT) &&
				 has_optimized_length(&decoded->insn);
}
