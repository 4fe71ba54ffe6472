/*
 * Decodes x86-64 through Capstone. A large program has millions of instructions but only some
 * thousands of shapes (the bytes before any displacement or immediate), so Capstone sees each shape
 * once and a trie answers from then on, about thirty times faster.
 */
#include <capstone/capstone.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/instruction.h"
#include "arch/x86_64/encoding.h"

#define LONGEST 15

/* An instruction without its operand values, and where to find them. */
struct shape {
	struct instruction fixed;
	uint8_t value_offset, value_size;
	bool value_is_relative;
	int8_t growth_sign; /* the value, times this, is the stack growth */
};

/* Children are tagged pointers: odd for a shape, even for a further level. */
struct level {
	uintptr_t next[256];
};

static struct level root;
static csh capstone;
static cs_insn *decoded;

static const cs_insn *run_capstone(const uint8_t *code, size_t size, uint64_t address)
{
	if (!decoded) {
		if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone))
			return NULL;
		cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
		decoded = cs_malloc(capstone);
	}
	return decoded && cs_disasm_iter(capstone, &code, &size, &address, decoded) ? decoded :
										      NULL;
}

static uint8_t register_number(unsigned name)
{
	static const x86_reg names[16][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
		{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
		{ X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B },
		{ X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B },
		{ X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B },
		{ X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B },
		{ X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B },
		{ X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B },
	};

	for (uint8_t number = 0; number < 16 && name != X86_REG_INVALID; number++)
		for (int width = 0; width < 5; width++)
			if (names[number][width] == name)
				return number;
	return NO_REGISTER;
}

static uint32_t written_registers(const cs_insn *insn)
{
	uint8_t read_count, written_count;
	cs_regs read, written;
	uint32_t mask = 0;

	if (cs_regs_access(capstone, insn, read, &read_count, written, &written_count))
		return ALL_BUT_STACK_POINTER;
	for (int i = 0; i < written_count; i++)
		if (register_number(written[i]) != NO_REGISTER)
			mask |= 1U << register_number(written[i]);
	return mask;
}

static enum instruction_kind kind_of(const cs_insn *insn, const struct encoding *encoding)
{
	switch (insn->id) {
	case X86_INS_CALL:
		return INSN_CALL;
	case X86_INS_JMP:
		return INSN_JUMP;
	case X86_INS_RET:
		return INSN_RETURN;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return INSN_BRANCH;
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_UD2B:
	case X86_INS_HLT:
	case X86_INS_LJMP:
		return INSN_TRAP;
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
	case X86_INS_LCALL:
	case X86_INS_CPUID:
	case X86_INS_PAUSE:
	case X86_INS_RDRAND:
	case X86_INS_RDSEED:
		return INSN_SLOW;
	default:
		break;
	}
	if (cs_insn_group(capstone, insn, X86_GRP_JUMP))
		return INSN_BRANCH;
	if (cs_insn_group(capstone, insn, X86_GRP_RET) ||
	    cs_insn_group(capstone, insn, X86_GRP_IRET))
		return INSN_TRAP;
	if (cs_insn_group(capstone, insn, X86_GRP_INT) || encoding_repeats(encoding))
		return INSN_SLOW;
	return INSN_PLAIN;
}

static void take_value(struct shape *shape, uint8_t offset, uint8_t size, uint16_t flag)
{
	shape->value_offset = offset;
	shape->value_size = size;
	shape->fixed.flags |= flag;
}

static const cs_x86_op *memory_operand(const cs_x86 *x86)
{
	for (int i = 0; i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_MEM)
			return &x86->operands[i];
	return NULL;
}

static void describe_transfer(const cs_insn *insn, const struct encoding *encoding,
			      struct shape *shape)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *operand = &x86->operands[0];

	if (operand->type == X86_OP_IMM) {
		take_value(shape, encoding->shape_length, insn->size - encoding->shape_length, 0);
		shape->value_is_relative = true;
		return;
	}
	shape->fixed.flags |= INSN_INDIRECT;
	if (encoding->no_track && shape->fixed.kind == INSN_JUMP)
		shape->fixed.flags |= INSN_TABLE_JUMP;
	if (operand->type == X86_OP_REG) {
		shape->fixed.reg = register_number(operand->reg);
	} else if (operand->mem.base == X86_REG_RIP) {
		take_value(shape, encoding->shape_length, 4, INSN_READS_SLOT);
		shape->value_is_relative = true;
	} else if (encoding->displacement_size == 4) {
		take_value(shape, encoding->shape_length, 4, INSN_NAMES_NUMBER);
	}
}

/* Finds the operand that may be the address of a function, a label, a table or an import slot. */
static void describe_reference(const cs_insn *insn, const struct encoding *encoding,
			       struct shape *shape)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *memory = memory_operand(x86);
	uint8_t immediate = encoding->shape_length + encoding->displacement_size;

	if (insn->size >= immediate + 4) {
		take_value(shape, immediate, insn->size - immediate, INSN_NAMES_NUMBER);
	} else if (memory && memory->mem.base == X86_REG_RIP) {
		bool loads = insn->id == X86_INS_MOV && x86->operands[0].type == X86_OP_REG &&
			     x86->operands[0].size == 8;

		if (loads)
			shape->fixed.reg = register_number(x86->operands[0].reg);
		if (loads || insn->id == X86_INS_LEA)
			take_value(shape, encoding->shape_length, 4,
				   loads ? INSN_READS_SLOT : INSN_NAMES_ADDRESS);
		shape->value_is_relative = true;
	} else if (encoding->displacement_size == 4) {
		take_value(shape, encoding->shape_length, 4, INSN_NAMES_NUMBER);
	}
}

static uint16_t unknown_stack_flags(const cs_insn *insn)
{
	const cs_x86_op *source = &insn->detail->x86.operands[1];
	bool in_memory = source->type == X86_OP_MEM;
	unsigned from = in_memory ? source->mem.base : source->reg;

	if (insn->id == X86_INS_LEAVE ||
	    (from == X86_REG_RBP &&
	     (insn->id == X86_INS_LEA || (insn->id == X86_INS_MOV && !in_memory))))
		return INSN_STACK_SHRINKS;
	if (insn->id != X86_INS_MOV && insn->id != X86_INS_XCHG)
		return 0;
	if (in_memory)
		return from == X86_REG_RBP || from == X86_REG_RSP ? 0 : INSN_FETCHES_STACK;
	return INSN_LOADS_STACK;
}

static void describe_stack(const cs_insn *insn, const struct encoding *encoding,
			   struct shape *shape)
{
	const cs_x86_op *operands = insn->detail->x86.operands;
	bool sets_rsp = operands[0].type == X86_OP_REG && operands[0].reg == X86_REG_RSP;
	uint8_t value_size = insn->size - encoding->shape_length;

	if ((insn->id == X86_INS_PUSH || insn->id == X86_INS_PUSHFQ) && !encoding->narrow) {
		shape->fixed.stack_growth = 8;
	} else if ((insn->id == X86_INS_POP || insn->id == X86_INS_POPFQ) && !encoding->narrow &&
		   !sets_rsp) {
		shape->fixed.stack_growth = -8;
	} else if (sets_rsp && (((insn->id == X86_INS_SUB || insn->id == X86_INS_ADD) &&
				 operands[1].type == X86_OP_IMM) ||
				(insn->id == X86_INS_LEA && operands[1].mem.base == X86_REG_RSP &&
				 operands[1].mem.index == X86_REG_INVALID))) {
		shape->fixed.flags = 0;
		take_value(shape, encoding->shape_length, value_size, 0);
		shape->growth_sign = insn->id == X86_INS_SUB ? 1 : -1;
	} else if (shape->fixed.written & 1U << STACK_POINTER || insn->id == X86_INS_LEAVE ||
		   insn->id == X86_INS_ENTER) {
		shape->fixed.flags |= INSN_STACK_UNKNOWN | unknown_stack_flags(insn);
	} else if (insn->id == X86_INS_MOV && operands[0].type == X86_OP_MEM &&
		   operands[1].type == X86_OP_REG && operands[1].reg == X86_REG_RSP) {
		shape->fixed.flags |= INSN_SAVES_STACK;
	}
}

static bool describe(const uint8_t *code, size_t size, const struct encoding *encoding,
		     struct shape *shape)
{
	struct instruction *fixed = &shape->fixed;
	const cs_insn *insn;

	*shape = (struct shape){ .fixed = { .reg = NO_REGISTER, .probe = PROBE_REFUSED } };
	if (encoding->known_length) {
		fixed->kind = INSN_PLAIN;
		fixed->length = encoding->known_length;
		fixed->written = ALL_BUT_STACK_POINTER;
		return fixed->length <= size;
	}
	insn = run_capstone(code, size, 0);
	if (!insn || insn->size < encoding->shape_length)
		return false;
	fixed->kind = kind_of(insn, encoding);
	fixed->length = insn->size;
	fixed->written = written_registers(insn);
	if (fixed->kind == INSN_CALL || fixed->kind == INSN_JUMP || fixed->kind == INSN_BRANCH) {
		describe_transfer(insn, encoding, shape);
	} else if (insn->id == X86_INS_NOP || insn->id == X86_INS_INT3) {
		fixed->flags = INSN_PADDING;
	} else if (fixed->kind == INSN_PLAIN) {
		describe_reference(insn, encoding, shape);
		describe_stack(insn, encoding, shape);
	}
	if (fixed->kind != INSN_SLOW && fixed->kind != INSN_TRAP)
		fixed->probe = encoding_probe_class(encoding, code, insn->size);
	return shape->value_size <= 8;
}

/* Remembering is only a shortcut, so it may silently fail for lack of memory. */
static void remember(const uint8_t *code, size_t length, const struct shape *shape)
{
	struct level *level = &root;
	struct shape *copy;

	for (size_t i = 0; i + 1 < length; i++) {
		if (!level->next[code[i]])
			level->next[code[i]] = (uintptr_t)calloc(1, sizeof(*level));
		level = (struct level *)level->next[code[i]];
		if (!level || (uintptr_t)level & 1)
			return;
	}
	copy = level->next[code[length - 1]] ? NULL : malloc(sizeof(*copy));
	if (copy) {
		*copy = *shape;
		level->next[code[length - 1]] = (uintptr_t)copy | 1;
	}
}

static const struct shape *recall(const uint8_t *code, size_t size)
{
	uintptr_t next = (uintptr_t)&root;

	for (size_t i = 0; i < size && next && !(next & 1); i++)
		next = ((const struct level *)next)->next[code[i]];
	return next & 1 ? (const struct shape *)(next - 1) : NULL;
}

static int64_t read_value(const uint8_t *code, uint8_t size)
{
	unsigned spare = 64 - 8 * size;
	uint64_t value = 0;

	if (size == 4)
		memcpy(&value, code, 4);
	else
		for (int i = 0; i < size; i++)
			value |= (uint64_t)code[i] << 8 * i;
	return (int64_t)(value << spare) >> spare;
}

void arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *insn)
{
	const struct shape *shape = recall(code, size);
	struct encoding encoding;
	struct shape fresh;
	int64_t value;

	if (!shape && encoding_parse(code, size < LONGEST ? size : LONGEST, &encoding) &&
	    describe(code, size, &encoding, &fresh)) {
		shape = &fresh;
		/* Vector instructions come in too many shapes, and need no Capstone. */
		if (!encoding.known_length)
			remember(code, encoding.shape_length, shape);
	}
	if (!shape || shape->fixed.length > size) {
		*insn = (struct instruction){ address, .length = 1, .probe = PROBE_REFUSED };
		return;
	}
	*insn = shape->fixed;
	insn->address = address;
	if (!shape->value_size)
		return;
	value = read_value(code + shape->value_offset, shape->value_size);
	if (shape->growth_sign)
		insn->stack_growth = (int32_t)(value * shape->growth_sign);
	else
		insn->target = value + (shape->value_is_relative ? address + insn->length : 0);
}

void arch_disassemble(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room)
{
	const cs_insn *insn = run_capstone(code, size, address);

	if (insn)
		snprintf(text, room, "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
			 insn->op_str);
	else
		snprintf(text, room, "?");
}

bool arch_indirect_operand(const uint8_t *code, size_t size, struct operand *operand)
{
	const cs_insn *insn = run_capstone(code, size, 0);
	const cs_x86_op *source = insn ? &insn->detail->x86.operands[0] : NULL;

	if (!source || source->type == X86_OP_IMM)
		return false;
	if (source->type == X86_OP_REG) {
		*operand =
			(struct operand){ register_number(source->reg), NO_REGISTER, .scale = 1 };
		return true;
	}
	*operand = (struct operand){
		.base = register_number(source->mem.base),
		.index = register_number(source->mem.index),
		.scale = source->mem.scale,
		.in_memory = true,
		.relative = source->mem.base == X86_REG_RIP,
		.displacement = (int32_t)source->mem.disp,
	};
	if (operand->relative)
		operand->displacement += insn->size;
	return source->mem.segment == X86_REG_INVALID;
}
