#include "user/plan/analysis/decode.h"

#include "arch/idioms.h"
#include "user/base/text.h"
#include "user/symbols/relocations.h"
#include "user/symbols/rseq.h"
#include "user/symbols/usdt.h"

uint32_t destination_of(const struct module *module, const struct instruction *insn)
{
	uint32_t function;

	if (insn->flags & INSN_INDIRECT)
		return insn->flags & INSN_READS_SLOT ? module_import_at(module, insn->target) :
						       NO_FUNCTION;
	function = module_function_starting_at(module, insn->target);
	return function != NO_FUNCTION ? function : module_import_at(module, insn->target);
}

/* Unoptimized clang puts `jmp +0` behind calls. It cannot be probed, so treat it as a nop. */
static bool is_refused_nop(const struct module *module, const struct instruction *insn)
{
	return insn->kind == INSN_JUMP && insn->probe == PROBE_REFUSED &&
	       !(insn->flags & INSN_INDIRECT) && insn->target == insn->address + insn->length &&
	       module_function_at(module, insn->target) ==
		       module_function_at(module, insn->address);
}

void spare_instruction(const struct module *module, struct instruction *insn)
{
	if (is_refused_nop(module, insn)) {
		insn->kind = INSN_PLAIN;
		insn->flags |= INSN_INERT;
	}
	if (insn->flags & INSN_PADDING && usdt_has_site(module, insn->address, insn->length)) {
		insn->flags &= ~INSN_PADDING;
		insn->probe = PROBE_REFUSED;
	}
	if (module->abort_handlers.count)
		rseq_spare(module, insn);
	if (module->refuses_call_probes && insn->kind == INSN_CALL)
		insn->probe = PROBE_REFUSED;
	if (module->relocates_code && relocations_change_code(module, insn->address, insn->length))
		insn->probe = PROBE_REFUSED;
}

void decode_instruction(const struct module *module, uint64_t address, struct instruction *insn)
{
	struct scanner code = module_code(module, address);

	if (scan_left(&code))
		arch_decode(code.at, scan_left(&code), address, insn);
	else
		*insn = (struct instruction){ address, .length = 1, .probe = PROBE_REFUSED };
	if (HAS_IDIOMS && (insn->kind == INSN_CALL || insn->kind == INSN_JUMP) &&
	    insn->target - address <= LONGEST_RETPOLINE)
		arch_decode_retpoline(code.at, scan_left(&code), insn);
	spare_instruction(module, insn);
}

/* A function that does nothing but return through a retpoline looks the same, except by name. */
static bool may_be_thunk(const struct function *function)
{
	return function->size <= LONGEST_RETPOLINE && !(function->flags & FUNCTION_IMPORT) &&
	       (function->flags & FUNCTION_UNNAMED || text_starts_with(function->name, "__"));
}

void see_through_thunk(const struct module *module, uint32_t callee, struct instruction *insn)
{
	struct instruction thunk;

	if (insn->flags & INSN_INDIRECT || insn->kind == INSN_BRANCH ||
	    (callee != NO_FUNCTION && !may_be_thunk(&module->functions.items[callee])))
		return;
	decode_instruction(module, insn->target, &thunk);
	if (!(thunk.flags & INSN_RETPOLINE) || thunk.kind == INSN_CALL ||
	    (thunk.kind == INSN_RETURN && insn->kind == INSN_CALL))
		return;
	insn->flags |= INSN_ENTERS_THUNK | (thunk.flags & INSN_INDIRECT);
	insn->reg = thunk.reg;
	if (thunk.kind == INSN_RETURN)
		insn->kind = INSN_RETURN;
}

bool indirect_operand_of(const struct module *module, uint64_t address, struct operand *operand)
{
	struct scanner code = module_code(module, address);
	struct instruction insn;

	decode_instruction(module, address, &insn);
	if (insn.kind == INSN_CALL || insn.kind == INSN_JUMP)
		see_through_thunk(module, NO_FUNCTION, &insn);
	if (!(insn.flags & (INSN_RETPOLINE | INSN_ENTERS_THUNK)))
		return arch_indirect_operand(code.at, scan_left(&code), operand);
	*operand = (struct operand){ insn.reg, NO_REGISTER, .scale = 1 };
	return true;
}
