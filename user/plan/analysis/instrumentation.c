#include "user/plan/analysis/instrumentation.h"

#include "arch/patching.h"
#include "user/plan/analysis/decode.h"
#include "user/plan/analysis/known_functions.h"

/* -mnop-mcount leaves its nop behind the prologue. */
#define LONGEST_PROLOGUE 24

unsigned instrumentation_signs(const struct module *module)
{
	static const char *const hooks[] = { "mcount", "_mcount", "__fentry__",
					     "__cyg_profile_func_enter", NULL };
	static const char *const profiler[] = { "__monstartup", NULL };
	unsigned signs = module_imports_any(module, hooks) ? SIGN_HOOK : 0;
	GElf_Shdr header;

	if (!signs && (module_section(module, "__mcount_loc", &header) ||
		       module_imports_any(module, profiler)))
		signs |= SIGN_MCOUNT_NOPS;
	if (module_section(module, "__patchable_function_entries", &header))
		signs |= SIGN_PATCHABLE;
	if (module_section(module, "xray_instr_map", &header))
		signs |= SIGN_XRAY;
	return signs;
}

static bool has_sled(const struct module *module, unsigned signs, uint64_t address)
{
	struct instruction insn;

	decode_instruction(module, address, &insn);
	if (insn.kind == INSN_PLAIN && arch_is_landing_mark(module_code(module, address).at, &insn))
		decode_instruction(module, address + insn.length, &insn);
	if (signs & SIGN_PATCHABLE && insn.flags & INSN_PADDING)
		return true;
	if (signs & SIGN_XRAY && insn.flags & INSN_PADDING && insn.length == 1) /* for alignment */
		decode_instruction(module, insn.address + insn.length, &insn);
	if (signs & SIGN_XRAY && insn.kind == INSN_JUMP && insn.target == insn.address + XRAY_SLED)
		return true;
	for (int i = 0; signs & SIGN_MCOUNT_NOPS && i < LONGEST_PROLOGUE && insn.kind == INSN_PLAIN;
	     i++) {
		if (insn.flags & INSN_PADDING && insn.length == LONG_JUMP)
			return true;
		decode_instruction(module, insn.address + insn.length, &insn);
	}
	return false;
}

enum instrumentation instrumentation_of(const struct module *module,
					const struct call_graph *call_graph, unsigned signs,
					uint32_t function)
{
	enum instrumentation found = INSTRUMENTED_NOT;

	if (!signs || function >= module->own_count)
		return found;
	call_graph_each_edge(edge, call_graph, function) {
		const struct function *callee = &module->functions.items[edge->to];

		if (callee->flags & FUNCTION_IMPORT &&
		    !strcmp(callee->name, "__cyg_profile_func_enter"))
			return INSTRUMENTED_PAIR;
		if (function_is_profiling_hook(callee))
			found = INSTRUMENTED_CALL;
	}
	if (!found && has_sled(module, signs, module->functions.items[function].address))
		found = INSTRUMENTED_SLED;
	return found;
}
