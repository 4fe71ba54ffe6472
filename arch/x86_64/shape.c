#include "arch/x86_64/shape.h"

#define ALL_BUT_STACK_POINTER (0xffffU & ~(1U << STACK_POINTER))
#define REPEAT_PREFIXES (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static uint32_t written_registers(const struct decoded *decoded)
{
	uint32_t mask = 0;

	for (int i = 0; i < decoded->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    zydis_register_number(operand->reg.value) != NO_REGISTER)
			mask |= 1U << zydis_register_number(operand->reg.value);
	}
	return mask;
}

static enum instruction_kind kind_by_category(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSRET:
		return INSN_TRAP;
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_RDRAND:
	case ZYDIS_CATEGORY_RDSEED:
	case ZYDIS_CATEGORY_WAITPKG:
		return INSN_SLOW;
	default:
		if (insn->raw.imm[0].is_relative)
			return INSN_BRANCH;
		return insn->attributes & REPEAT_PREFIXES ? INSN_SLOW : INSN_PLAIN;
	}
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *insn)
{
	bool far = insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return far ? INSN_SLOW : INSN_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return far ? INSN_TRAP : INSN_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return far ? INSN_TRAP : INSN_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UIRET:
		return INSN_TRAP;
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_MWAITX:
		return INSN_SLOW;
	default:
		return kind_by_category(insn);
	}
}

static void take_displacement(const ZydisDecodedInstruction *insn, struct shape *shape,
			      uint32_t flag)
{
	shape->value_offset = insn->raw.disp.offset;
	shape->value_size = insn->raw.disp.size / 8;
	shape->value_is_relative = shape->relative_offset;
	shape->fixed.flags |= flag;
}

static void take_immediate(const ZydisDecodedInstruction *insn, struct shape *shape, uint32_t flag)
{
	shape->value_offset = insn->raw.imm[0].offset;
	shape->value_size = insn->raw.imm[0].size / 8;
	shape->value_is_relative = insn->raw.imm[0].is_relative;
	shape->fixed.flags |= flag;
}

/* The jumps that have a form with a 32-bit distance; `loop`, `jrcxz` and `xbegin` stay. */
static bool has_long_form(const ZydisDecodedInstruction *insn)
{
	return !zydis_has_prefix(insn, 0x66) &&
	       (insn->opcode_map == ZYDIS_OPCODE_MAP_0F || (insn->opcode & 0xf0) == 0x70 ||
		(insn->opcode & 0xfc) == 0xe8);
}

static void describe_transfer(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	const ZydisDecodedOperand *operand = &decoded->operands[0];
	struct instruction *fixed = &shape->fixed;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		take_immediate(insn, shape, has_long_form(insn) ? 0 : INSN_IMMOVABLE);
		return;
	}
	fixed->flags |= INSN_INDIRECT;
	if (zydis_has_prefix(insn, 0x3e) && fixed->kind == INSN_JUMP)
		fixed->flags |= INSN_TABLE_JUMP;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		fixed->reg = zydis_register_number(operand->reg.value);
	else if (insn->raw.disp.size == 32)
		take_displacement(insn, shape,
				  shape->relative_offset ? INSN_READS_SLOT : INSN_NAMES_NUMBER);
	/* With the return address pushed first, an operand on the stack would be a word off. */
	if (fixed->kind == INSN_CALL && operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    zydis_register_number(operand->mem.base) == STACK_POINTER)
		fixed->flags |= INSN_IMMOVABLE;
}

static void describe_access(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	for (int i = 0; i < insn->operand_count_visible && insn->raw.disp.size >= 32; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || zydis_has_segment_base(operand) ||
		    operand->mem.base == ZYDIS_REGISTER_RSP)
			continue;
		shape->fixed.flags |= shape->relative_offset ? 0 : INSN_ABSOLUTE;
		if (insn->raw.imm[0].size < 32)
			take_displacement(insn, shape, INSN_ACCESSES_TARGET);
		else if (shape->relative_offset ||
			 operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			shape->fixed.flags |= INSN_ACCESSES_ELSEWHERE;
	}
}

/* Finds the operand that may be the address of a function, a label, a table or an import slot. */
static void describe_reference(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	const ZydisDecodedOperand *to = &decoded->operands[0];

	if (insn->raw.imm[0].size >= 32) {
		take_immediate(insn, shape, INSN_NAMES_NUMBER);
	} else if (!shape->relative_offset) {
		if (insn->raw.disp.size >= 32)
			take_displacement(insn, shape, INSN_NAMES_NUMBER);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_LEA) {
		take_displacement(insn, shape, INSN_NAMES_ADDRESS);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_MOV &&
		   to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->size == 64) {
		shape->fixed.reg = zydis_register_number(to->reg.value);
		take_displacement(insn, shape, INSN_READS_SLOT);
	}
}

static uint32_t unknown_stack_flags(const struct decoded *decoded)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;
	bool in_memory = source->type == ZYDIS_OPERAND_TYPE_MEMORY;
	ZydisRegister from = in_memory ? source->mem.base : source->reg.value;

	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		from = ZYDIS_REGISTER_NONE;
	if (mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	    (from == ZYDIS_REGISTER_RBP &&
	     (mnemonic == ZYDIS_MNEMONIC_LEA || (mnemonic == ZYDIS_MNEMONIC_MOV && !in_memory))))
		return INSN_STACK_SHRINKS;
	if (mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_XCHG)
		return 0;
	if (!in_memory)
		return INSN_LOADS_STACK;
	return from == ZYDIS_REGISTER_RBP || from == ZYDIS_REGISTER_RSP ? 0 : INSN_FETCHES_STACK;
}

static void describe_stack(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
	bool sets_rsp = insn->operand_count_visible && is_register(to, ZYDIS_REGISTER_RSP);
	ZydisMnemonic mnemonic = insn->mnemonic;

	if (insn->meta.category == ZYDIS_CATEGORY_PUSH && insn->operand_width == 64) {
		shape->fixed.stack_growth = 8;
	} else if (insn->meta.category == ZYDIS_CATEGORY_POP && insn->operand_width == 64 &&
		   !sets_rsp) {
		shape->fixed.stack_growth = -8;
	} else if (sets_rsp && (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD) &&
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		shape->fixed.flags &= ~INSN_NAMES_NUMBER;
		take_immediate(insn, shape, 0);
		shape->growth_sign = mnemonic == ZYDIS_MNEMONIC_SUB ? 1 : -1;
	} else if (sets_rsp && mnemonic == ZYDIS_MNEMONIC_LEA &&
		   from->mem.base == ZYDIS_REGISTER_RSP && from->mem.index == ZYDIS_REGISTER_NONE) {
		shape->fixed.flags &= ~INSN_NAMES_NUMBER;
		take_displacement(insn, shape, 0);
		shape->growth_sign = -1;
	} else if (shape->fixed.written & 1U << STACK_POINTER) {
		shape->fixed.flags |= INSN_STACK_UNKNOWN | unknown_stack_flags(decoded);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && to->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		   is_register(from, ZYDIS_REGISTER_RSP)) {
		shape->fixed.flags |= INSN_SAVES_STACK;
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, ZYDIS_REGISTER_RSP)) {
		shape->fixed.flags |= INSN_COPIES_STACK;
	}
}

static bool is_basic(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
		return insn->mnemonic != ZYDIS_MNEMONIC_DIV &&
		       insn->mnemonic != ZYDIS_MNEMONIC_IDIV;
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       insn->mnemonic == ZYDIS_MNEMONIC_LEAVE;
	}
}

/* Any extension may be missing, and any operand in memory may be too. */
static bool is_faultless(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;

	if (insn->mnemonic == ZYDIS_MNEMONIC_NOP || insn->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		return true;
	for (int i = 0; i < insn->operand_count_visible; i++)
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    decoded->operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return false;
	return is_basic(insn) && !(insn->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
	       (insn->meta.isa_ext == ZYDIS_ISA_EXT_BASE ||
		insn->meta.isa_ext == ZYDIS_ISA_EXT_LONGMODE);
}

static void describe_operands(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	struct instruction *fixed = &shape->fixed;

	fixed->kind = kind_of(insn);
	fixed->written = written_registers(decoded);
	if (fixed->kind == INSN_CALL || fixed->kind == INSN_JUMP || fixed->kind == INSN_BRANCH) {
		describe_transfer(decoded, shape);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_INT3 ||
		   (insn->mnemonic == ZYDIS_MNEMONIC_NOP &&
		    (insn->opcode == 0x90 || insn->opcode == 0x1f))) {
		fixed->flags = INSN_PADDING;
	} else if (fixed->kind == INSN_PLAIN) {
		describe_reference(decoded, shape);
		describe_access(decoded, shape);
		describe_stack(decoded, shape);
	}
	if (is_faultless(decoded))
		fixed->flags |= INSN_FAULTLESS;
	shape_classify_probe(decoded, shape);
	shape->length = insn->raw.disp.size   ? insn->raw.disp.offset :
			insn->raw.imm[0].size ? insn->raw.imm[0].offset :
						insn->length;
}

static void describe_layout(const ZydisDecodedInstruction *insn, struct shape *shape)
{
	bool relative = insn->raw.modrm.offset && insn->raw.disp.size && !insn->raw.modrm.mod &&
			insn->raw.modrm.rm == 5;

	*shape = (struct shape){
		.fixed = { .kind = INSN_PLAIN,
			   .length = insn->length,
			   .written = ALL_BUT_STACK_POINTER,
			   .reg = NO_REGISTER,
			   .probe = PROBE_REFUSED },
		.opcode = insn->opcode,
		.modrm_offset = insn->raw.modrm.offset,
		.relative_offset = relative ? insn->raw.disp.offset : 0,
	};
	if (relative && insn->address_width != 64)
		shape->fixed.flags |= INSN_IMMOVABLE;
}

bool shape_describe(const uint8_t *code, size_t size, struct shape *shape)
{
	struct decoded decoded;

	if (!zydis_decode_minimal(code, size, &decoded.insn))
		return false;
	describe_layout(&decoded.insn, shape);
	/* Vector instructions come in too many shapes to remember, and none of them jumps. */
	if (decoded.insn.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
		if (decoded.insn.raw.disp.size == 32)
			take_displacement(&decoded.insn, shape,
					  INSN_ACCESSES_TARGET |
						  (shape->relative_offset ? 0 : INSN_ABSOLUTE));
		return true;
	}
	if (!zydis_decode(code, size, &decoded))
		return false;
	describe_operands(&decoded, shape);
	return true;
}
