/* A linear sweep: decodes a function in address order, and skips what is plainly no code. */
#pragma once

#include "arch/idioms.h"
#include "user/plan/analysis/page_offsets.h"
#include "user/symbols/rseq.h"

struct sweep {
	const struct module *module;
	const uint8_t *code;
	uint64_t at, start, end;
	uint64_t resume; /* where a jump has shown that an instruction begins */
	struct page_registers pages;
};

static inline void sweep_begin(struct sweep *sweep, const struct module *module,
			       const struct function *function)
{
	sweep->module = module;
	sweep->code = module_code(module, function->address).at;
	sweep->at = sweep->start = function->address;
	sweep->resume = sweep->end = function->address + function->size;
	sweep->pages.known = 0;
}

/* For a call or a jump to a later place in the function. */
void sweep_note_transfer(struct sweep *sweep, struct instruction *insn);

static inline bool sweep_is_done(const struct sweep *sweep)
{
	return sweep->at >= sweep->end;
}

static inline void sweep_next(struct sweep *sweep, struct instruction *insn)
{
	if (sweep->at >= sweep->resume)
		sweep->resume = sweep->end;
	arch_decode(sweep->code + (sweep->at - sweep->start), sweep->resume - sweep->at, sweep->at,
		    insn);
	if (sweep->module->abort_handlers.count)
		rseq_take_signature(sweep->module, insn);
	sweep->at += insn->length;
	if (BUILDS_ADDRESSES)
		page_offsets_follow(&sweep->pages, insn);
	if ((insn->kind == INSN_CALL || insn->kind == INSN_JUMP) &&
	    insn->target - sweep->at < sweep->end - sweep->at && !(insn->flags & INSN_INDIRECT))
		sweep_note_transfer(sweep, insn);
}
