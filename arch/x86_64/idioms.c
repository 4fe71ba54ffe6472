#include "arch/idioms.h"

#include "arch/x86_64/zydis.h"

static bool is_at_stack_pointer(const ZydisDecodedOperand *operand, int64_t offset)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.base == ZYDIS_REGISTER_RSP &&
	       operand->mem.index == ZYDIS_REGISTER_NONE && operand->mem.disp.value == offset;
}

/* call 1f; a loop that traps speculation; 1: mov %reg, (%rsp) or lea 8(%rsp), %rsp; ret */
static bool decode_jump_or_return(const uint8_t *code, size_t size, struct instruction *insn)
{
	static const uint8_t pause[] = { 0xf3, 0x90 }, ret = 0xc3;
	uint64_t body = insn->target - insn->address, end;
	const ZydisDecodedOperand *operands;
	struct decoded decoded;

	if (insn->kind != INSN_CALL || insn->flags & INSN_INDIRECT || body >= size ||
	    body < insn->length + sizeof(pause) || body > 16 ||
	    memcmp(code + insn->length, pause, sizeof(pause)) != 0 ||
	    !zydis_decode(code + body, size - body, &decoded))
		return false;
	operands = decoded.operands;
	end = body + decoded.insn.length;
	if (end >= size || end > 21 || code[end] != ret)
		return false;
	if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_LEA &&
	    operands[0].reg.value == ZYDIS_REGISTER_RSP &&
	    is_at_stack_pointer(&operands[1], RETURN_SLOT)) {
		insn->kind = INSN_RETURN;
	} else if (decoded.insn.mnemonic == ZYDIS_MNEMONIC_MOV &&
		   is_at_stack_pointer(&operands[0], 0) &&
		   operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		insn->kind = INSN_JUMP;
		insn->flags |= INSN_INDIRECT;
		insn->reg = zydis_register_number(operands[1].reg.value);
	} else {
		return false;
	}
	insn->flags |= INSN_RETPOLINE;
	insn->length = end + 1;
	insn->target = 0;
	return true;
}

/* jmp 2f; 1: the retpoline of a jump; 2: call 1b */
static bool decode_call(const uint8_t *code, size_t size, struct instruction *insn)
{
	uint64_t last = insn->target - insn->address;
	struct instruction jump, call;

	if (insn->length != SHORT_JUMP || last <= SHORT_JUMP || last >= size || code[last] != 0xe8)
		return false;
	arch_decode(code + last, size - last, insn->target, &call);
	if (call.kind != INSN_CALL || call.target != insn->address + SHORT_JUMP)
		return false;
	arch_decode(code + SHORT_JUMP, last - SHORT_JUMP, call.target, &jump);
	if (!decode_jump_or_return(code + SHORT_JUMP, last - SHORT_JUMP, &jump) ||
	    jump.kind != INSN_JUMP || jump.length != last - SHORT_JUMP)
		return false;
	insn->kind = INSN_CALL;
	insn->flags |= jump.flags;
	insn->reg = jump.reg;
	insn->length = last + call.length;
	insn->target = 0;
	return true;
}

bool arch_decode_retpoline(const uint8_t *code, size_t size, struct instruction *insn)
{
	return insn->kind == INSN_JUMP ? decode_call(code, size, insn) :
					 decode_jump_or_return(code, size, insn);
}

/* -fsanitize=function: "v2", or in older clangs "FT", and the distance to the function's type. */
bool arch_is_prologue_data(const uint8_t *code, size_t size)
{
	return size >= 6 && (!memcmp(code, "v2", 2) || !memcmp(code, "FT", 2));
}

/* glibc jumps over a lock prefix while a process has one thread. */
bool arch_can_skip(const uint8_t *code, size_t bytes)
{
	return bytes == 1 && code[0] == 0xf0;
}
