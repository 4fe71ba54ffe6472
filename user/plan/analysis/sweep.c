#include "user/plan/analysis/sweep.h"

#define LONGEST_SIGNATURE 16

/* The jump may pass over data, as that at the start of a function does with clang's UBSan. */
static void note_jump(struct sweep *sweep, const struct instruction *insn)
{
	uint64_t skipped = insn->target - sweep->at;

	if (HAS_IDIOMS && insn->address == sweep->start && skipped <= LONGEST_SIGNATURE &&
	    arch_is_prologue_data(sweep->code + insn->length, skipped))
		sweep->at = insn->target;
	else if (insn->target < sweep->resume)
		sweep->resume = insn->target;
}

/* A call whose return address is popped at once is a jump that pushes the address of data. */
static void note_call(struct sweep *sweep, struct instruction *insn)
{
	struct instruction next;

	arch_decode(sweep->code + (insn->target - sweep->start), sweep->end - insn->target,
		    insn->target, &next);
	if (HAS_LINK_REGISTER || next.kind != INSN_PLAIN || next.stack_growth != -RETURN_SLOT)
		return;
	insn->kind = INSN_JUMP;
	insn->stack_growth = RETURN_SLOT;
	insn->flags |= INSN_IMMOVABLE;
	sweep->at = insn->target;
}

void sweep_note_transfer(struct sweep *sweep, struct instruction *insn)
{
	if (HAS_IDIOMS && insn->target - insn->address <= LONGEST_RETPOLINE &&
	    arch_decode_retpoline(sweep->code + (insn->address - sweep->start),
				  sweep->end - insn->address, insn))
		sweep->at = insn->address + insn->length;
	else if (insn->kind == INSN_JUMP)
		note_jump(sweep, insn);
	else
		note_call(sweep, insn);
}
