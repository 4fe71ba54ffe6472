#include "arch/moves.h"

#include <string.h>

#include "arch/x86_64/zydis.h"

#define PRESERVED_BY_CALLS 0xf0c8 /* rbx, rbp, rsp, and r12 to r15 */

static const struct storage nowhere = { MOVE_REGISTERS };

static uint8_t number_of(ZydisRegister reg)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	uint8_t general = zydis_register_number(reg);

	if (general != NO_REGISTER)
		return general < sizeof(first_eight) ? first_eight[general] : general;
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return DWARF_FIRST_VECTOR + (whole - ZYDIS_REGISTER_ZMM0);
	return MOVE_REGISTERS;
}

static bool is_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static struct storage storage_of(const ZydisDecodedOperand *operand)
{
	if (is_register(operand))
		return (struct storage){ number_of(operand->reg.value) };
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
	    !zydis_has_segment_base(operand))
		return (struct storage){ number_of(operand->mem.base), true,
					 operand->mem.disp.value };
	return nowhere;
}

/* A name stands for its AVX form too. */
static bool is_among(const struct decoded *decoded, const char *const *names)
{
	const char *name = ZydisMnemonicGetString(decoded->insn.mnemonic);

	name += *name == 'v';
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

#define IS_ONE_OF(decoded, ...) is_among(decoded, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_high_byte(const ZydisDecodedOperand *operand)
{
	return is_register(operand) && operand->reg.value >= ZYDIS_REGISTER_AH &&
	       operand->reg.value <= ZYDIS_REGISTER_BH;
}

static void describe_pair(const struct decoded *decoded, struct move *move)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];

	if (is_high_byte(to) || is_high_byte(from))
		return;
	if (IS_ONE_OF(decoded, "mov", "movzx", "movsx", "movsxd", "movd", "movq", "movss", "movsd",
		      "movaps", "movapd", "movups", "movupd", "movdqa", "movdqu")) {
		move->kind = MOVE_COPY;
		move->from = storage_of(from);
		move->size = (to->size < from->size ? to->size : from->size) / 8;
	} else if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_AND &&
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.u == 1) {
		/* This is how a boolean is tidied. */
		*move = (struct move){
			MOVE_COPY, move->to, move->to, 1, move->read, move->written
		};
	} else if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_LEA && to->size == 64) {
		move->kind = MOVE_ADDRESS;
		move->from = storage_of(from);
	} else if (IS_ONE_OF(decoded, "xor", "sub", "sbb", "xorps", "xorpd", "pxor") &&
		   is_register(to) && is_register(from) && to->reg.value == from->reg.value) {
		move->read = 0;
	}
}

static uint64_t bit_of(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_NONE ? 0 : 1ULL << number_of(reg);
}

static void note_registers(const ZydisDecodedOperand *operand, struct move *move)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		move->read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
	if (!is_register(operand))
		return;
	/* What is written only on a condition may keep its value. */
	if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
		move->read |= bit_of(operand->reg.value);
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		move->written |= bit_of(operand->reg.value);
}

bool arch_decode_move(const uint8_t *code, size_t size, struct move *move)
{
	struct decoded decoded;
	const ZydisDecodedOperand *first = &decoded.operands[0];

	if (!zydis_decode(code, size, &decoded))
		return false;
	*move = (struct move){ MOVE_OTHER, nowhere, nowhere };
	for (int i = 0; i < decoded.insn.operand_count; i++)
		note_registers(&decoded.operands[i], move);
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_CALL) {
		move->written = ~(uint64_t)PRESERVED_BY_CALLS;
	} else if (IS_ONE_OF(&decoded, "push", "pop", "nop")) {
		move->kind = MOVE_STACK;
		move->read = 0; /* any register may be pushed just to align the stack */
	} else if (decoded.insn.operand_count && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
		move->to = storage_of(first);
		move->size = first->size / 8;
		if (decoded.insn.operand_count_visible == 2)
			describe_pair(&decoded, move);
	}
	return true;
}
