#include "arch/accesses.h"

#include "arch/x86_64/shape.h"

#define FRAME_POINTER 5
#define REMEMBERED_BITS 12

const uint8_t arch_stack_register = STACK_POINTER, arch_frame_register = FRAME_POINTER;
const uint8_t arch_argument_registers[] = { 7, 6, 2, 1, 8, 9, NO_REGISTER };

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32 ?
		       zydis_register_number(operand->reg.value) :
		       NO_REGISTER;
}

/* Of a string instruction's two, the one that it reads counts. */
static void describe_memory(const ZydisDecodedOperand *operand, const struct instruction *insn,
			    struct access *access)
{
	if (zydis_has_segment_base(operand) ||
	    (access->size && !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)))
		return;
	access->base = zydis_register_number(operand->mem.base);
	access->index = zydis_register_number(operand->mem.index);
	access->displacement = operand->mem.disp.value;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		access->displacement += (int64_t)(insn->address + insn->length);
	access->overwrites = operand->actions == ZYDIS_OPERAND_ACTION_WRITE;
	if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
		access->size = operand->size > 8 && operand->size <= 512 ? operand->size / 8 : 1;
}

static void describe_register(const ZydisDecodedOperand *operand, struct access *access)
{
	uint8_t reg = zydis_register_number(operand->reg.value);

	if (reg == NO_REGISTER)
		return;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		access->written |= 1U << reg;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && operand->size >= 32 &&
	    operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		access->read |= 1U << reg;
}

static void describe_sum(const ZydisDecodedOperand *to, const ZydisDecodedOperand *added, int sign,
			 struct access *access)
{
	access->kind = ACCESS_SUM;
	access->to = register_of(to);
	access->index = register_of(added);
	if (added->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		access->displacement = sign * added->imm.value.s;
}

static void describe_move(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from,
			  struct access *access)
{
	if (!access->size && register_of(to) != NO_REGISTER) {
		describe_sum(to, from, 1, access);
		access->base = access->index;
		access->index = NO_REGISTER;
	} else if (access->size == sizeof(uint64_t)) {
		access->kind = to->type == ZYDIS_OPERAND_TYPE_MEMORY ? ACCESS_STORE : ACCESS_LOAD;
		access->to = register_of(access->kind == ACCESS_STORE ? from : to);
	}
}

static void describe_arithmetic(const struct decoded *decoded, struct access *access)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;
	bool subtracts = mnemonic == ZYDIS_MNEMONIC_SUB;
	bool is_step = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->size < 32;

	if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST ||
	    (subtracts && !is_step)) {
		access->kind = ACCESS_DIFFERENCE;
	} else if (access->size || register_of(to) == NO_REGISTER) {
		return;
	} else if (subtracts || mnemonic == ZYDIS_MNEMONIC_ADD) {
		describe_sum(to, from, subtracts ? -1 : 1, access);
		access->base = access->to;
	} else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
		access->kind = ACCESS_SUM;
		access->base = access->to = register_of(to);
		access->displacement = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
	} else if (decoded->insn.meta.category == ZYDIS_CATEGORY_CMOV) {
		describe_sum(to, from, 1, access);
		access->kind = ACCESS_CHOICE;
		access->base = access->to;
	}
}

static void describe_operation(const struct decoded *decoded, struct access *access)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];

	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		describe_move(first, first + 1, access);
		break;
	case ZYDIS_MNEMONIC_LEA:
		access->kind = ACCESS_SUM;
		access->to = register_of(first);
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		if (first->type == ZYDIS_OPERAND_TYPE_MEMORY)
			break;
		access->kind =
			decoded->insn.mnemonic == ZYDIS_MNEMONIC_PUSH ? ACCESS_STORE : ACCESS_LOAD;
		access->to = register_of(first);
		access->displacement = access->kind == ACCESS_STORE ? -RETURN_SLOT : 0;
		break;
	case ZYDIS_MNEMONIC_XCHG:
		if (access->size == sizeof(uint64_t))
			describe_move(first + 1, first, access);
		break;
	default:
		describe_arithmetic(decoded, access);
	}
}

static void describe(const uint8_t *code, const struct instruction *insn, struct access *access)
{
	struct decoded decoded;

	*access =
		(struct access){ ACCESS_OTHER, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER };
	if (insn->flags & INSN_PADDING || !zydis_decode(code, insn->length, &decoded))
		return;
	for (int i = 0; i < decoded.insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			describe_memory(operand, insn, access);
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			describe_register(operand, access);
	}
	access->repeats = decoded.insn.meta.category == ZYDIS_CATEGORY_STRINGOP;
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_XOR && !access->size &&
	    register_of(&decoded.operands[0]) == register_of(&decoded.operands[1]))
		access->read = 0;
	else if (decoded.insn.operand_count_visible)
		describe_operation(&decoded, access);
}

/* Short instructions recur all the time, and mean the same unless they count from their place. */
void arch_decode_access(const uint8_t *code, const struct instruction *insn, struct access *access)
{
	static struct remembered {
		uint64_t bytes;
		struct access access;
	} recent[1 << REMEMBERED_BITS];
	const struct shape *shape = insn->length < 8 ? shape_find(code, insn->length) : NULL;
	uint64_t bytes = insn->length;
	struct remembered *entry;

	if (!shape || shape->relative_offset || insn->flags & INSN_PADDING) {
		describe(code, insn, access);
		return;
	}
	for (int i = 0; i < insn->length; i++)
		bytes = bytes << 8 | code[i];
	entry = &recent[bytes * 0x9e3779b97f4a7c15ULL >> (64 - REMEMBERED_BITS)];
	if (entry->bytes != bytes)
		describe(code, insn, &entry->access);
	entry->bytes = bytes;
	*access = entry->access;
}

bool arch_fetches_return_address(const uint8_t *code, const struct instruction *insn, int64_t depth,
				 bool has_frame_pointer, struct access *place)
{
	bool pops = insn->stack_growth == -RETURN_SLOT && !depth;
	/* A 64-bit mov or xchg whose operand is near rsp, or is 8(%rbp). */
	bool moves = insn->length >= 4 && insn->length <= 5 && (code[0] & 0xfb) == 0x48 &&
		     (code[1] == 0x8b || code[1] == 0x87) &&
		     (insn->length == 4 ? (code[3] == 0x24 && !depth) ||
						  (code[3] == RETURN_SLOT && has_frame_pointer) :
					  code[3] == 0x24 && code[4] == depth);

	if (!pops && !moves)
		return false;
	arch_decode_access(code, insn, place);
	if (place->kind != ACCESS_LOAD || place->index != NO_REGISTER)
		return false;
	return place->base == STACK_POINTER ?
		       place->displacement == depth :
		       place->base == FRAME_POINTER && place->displacement == RETURN_SLOT;
}
