#include "arch/moves.h"

#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_VECTOR 17
#define PRESERVED_BY_CALLS 0xf0c8 /* rbx, rbp, rsp, and r12 to r15 */

static const struct storage nowhere = { MOVE_REGISTERS };
static csh capstone;

static uint8_t number_of(unsigned reg)
{
	static const char *const stems[] = { "a", "d", "c", "b", "si", "di", "bp", "sp" };
	const char *name = reg ? cs_reg_name(capstone, reg) : NULL;
	int found = MOVE_REGISTERS;

	if (name && *name && !strncmp(name + 1, "mm", 2) && strtol(name + 3, NULL, 10) < 16)
		return FIRST_VECTOR + strtol(name + 3, NULL, 10);
	if (name && name[0] == 'r' && name[1] >= '0' && name[1] <= '9')
		return strtol(name + 1, NULL, 10);
	name += name && (*name == 'r' || *name == 'e');
	for (int i = 0; name && i < 8; i++)
		if (!strncmp(name, stems[i], strlen(stems[i])) &&
		    strchr("xlh", name[strlen(stems[i])]))
			found = i;
	return found;
}

static struct storage storage_of(const cs_x86_op *operand)
{
	if (operand->type == X86_OP_REG)
		return (struct storage){ number_of(operand->reg) };
	if (operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment)
		return (struct storage){ number_of(operand->mem.base), true, operand->mem.disp };
	return nowhere;
}

static bool is_among(const cs_insn *insn, const char *const *names)
{
	const char *name = insn->mnemonic + (insn->mnemonic[0] == 'v');

	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

#define IS_ONE_OF(insn, ...) is_among(insn, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_high_byte(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && cs_reg_name(capstone, operand->reg)[1] == 'h';
}

static void describe_pair(const cs_insn *insn, const cs_x86_op *to, const cs_x86_op *from,
			  struct move *move)
{
	if (is_high_byte(to) || is_high_byte(from))
		return;
	if (IS_ONE_OF(insn, "mov", "movzx", "movsx", "movsxd", "movd", "movq", "movss", "movsd",
		      "movaps", "movapd", "movups", "movupd", "movdqa", "movdqu")) {
		move->kind = MOVE_COPY;
		move->from = storage_of(from);
		move->size = to->size < from->size ? to->size : from->size;
	} else if (insn->id == X86_INS_AND && from->type == X86_OP_IMM && from->imm == 1) {
		/* This is how a boolean is tidied. */
		*move = (struct move){
			MOVE_COPY, move->to, move->to, 1, move->read, move->written
		};
	} else if (insn->id == X86_INS_LEA && to->size == sizeof(uint64_t)) {
		move->kind = MOVE_ADDRESS;
		move->from = storage_of(from);
	} else if (IS_ONE_OF(insn, "xor", "sub", "sbb", "xorps", "xorpd", "pxor") &&
		   to->type == X86_OP_REG && from->type == X86_OP_REG && to->reg == from->reg) {
		move->read = 0;
	}
}

static uint64_t set_of(const uint16_t *registers, size_t count)
{
	uint64_t set = 0;

	for (size_t i = 0; i < count; i++)
		set |= 1ULL << number_of(registers[i]);
	return set;
}

/* Capstone is not always right about what an instruction writes, so its first operand is. */
static bool describe(const cs_insn *insn, struct move *move)
{
	const cs_x86 *x86 = &insn->detail->x86;
	uint8_t read_count, written_count;
	cs_regs read, written;

	if (cs_regs_access(capstone, insn, read, &read_count, written, &written_count))
		return false;
	*move = (struct move){ MOVE_OTHER, nowhere, nowhere, .read = set_of(read, read_count),
			       .written = set_of(written, written_count) };
	if (insn->id == X86_INS_CALL) {
		move->written = ~(uint64_t)PRESERVED_BY_CALLS;
	} else if (IS_ONE_OF(insn, "push", "pop", "nop")) {
		move->kind = MOVE_STACK;
		move->read = 0; /* any register may be pushed just to align the stack */
	} else if (x86->op_count && !IS_ONE_OF(insn, "cmp", "test", "bt", "ucomiss", "ucomisd",
					       "jmp", "mul", "div", "idiv")) {
		move->to = storage_of(x86->operands);
		move->size = x86->operands->size;
		if (!move->to.in_memory)
			move->written |= 1ULL << move->to.reg;
		if (x86->op_count == 2)
			describe_pair(insn, &x86->operands[0], &x86->operands[1], move);
	}
	return true;
}

bool arch_decode_move(const uint8_t *code, size_t size, struct move *move)
{
	static cs_insn *insn;
	uint64_t address = 0;

	if (!insn && !cs_open(CS_ARCH_X86, CS_MODE_64, &capstone)) {
		cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
		insn = cs_malloc(capstone);
	}
	return insn && cs_disasm_iter(capstone, &code, &size, &address, insn) &&
	       describe(insn, move);
}

unsigned arch_result_register(bool is_real)
{
	return is_real ? FIRST_VECTOR : 0;
}
