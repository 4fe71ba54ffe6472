#include "user/plan/uprobe/late_exits.h"

#include "user/plan/planner.h"
#include "user/symbols/functions.h"

#define MOST_TAIL_CALLEES 32

static struct site site_on(const struct instruction *insn, uint16_t flags, uint16_t results)
{
	return (struct site){ insn->address,
			      NO_FUNCTION,
			      NO_FUNCTION,
			      flags,
			      .probe = insn->probe,
			      .length = insn->length,
			      results,
			      HAS_LINK_REGISTER && flags & SITE_RETURN };
}

bool late_exit_after(const struct module *module, uint64_t return_address, uint16_t results,
		     struct site *site)
{
	struct recipe recipe = captures_result_recipe(NULL, results);
	struct scanner code = module_code(module, return_address);
	struct instruction insn = { return_address };

	site->probe = PROBE_REFUSED;
	for (int steps = 0; steps < ENTRY_REACH && site->probe != PROBE_EMULATED; steps++) {
		decode_instruction(module, insn.address + insn.length, &insn);
		if (insn.probe < site->probe)
			*site = site_on(&insn, 0, results);
		/* Behind padding comes a loop's head, or a place where other paths join. */
		if (insn.kind != INSN_PLAIN || insn.stack_growth ||
		    !captures_survive(&recipe, &insn) ||
		    insn.flags & (INSN_STACK_UNKNOWN | INSN_PADDING))
			break;
	}
	/* The handler may have changed where the task goes on. */
	if (SIGNAL_CONTEXT_DEPTH && arch_is_signal_return(code.at, scan_left(&code))) {
		site->depth = SIGNAL_CONTEXT_DEPTH;
		site->words = 2;
	}
	return site->probe != PROBE_REFUSED;
}

void late_signal_returns(const struct module *module, address_vec *addresses)
{
	vec_each(segment, &module->segments) {
		const uint8_t *start = module->image + segment->offset, *at = start;

		while (segment->executable &&
		       (at = arch_find_signal_return(at, start + segment->size - at)))
			vec_push(addresses, segment->address + (at++ - start));
	}
}

static void add_function(index_vec *functions, uint32_t function)
{
	vec_each(known, functions)
		if (*known == function)
			return;
	if (function != NO_FUNCTION && functions->count < MOST_TAIL_CALLEES)
		vec_push(functions, function);
}

void late_exits_of(struct module *module, uint64_t address, uint16_t results, site_vec *sites)
{
	struct call_graph blank;
	index_vec functions = { 0 };
	struct cfg cfg = { 0 };

	module_load_functions(module, false);
	call_graph_build_blank(module, &blank);
	add_function(&functions, module_function_at(module, address));
	for (size_t i = 0; i < functions.count; i++) {
		cfg_build(module, &blank, functions.items[i], &cfg);
		vec_each(node, &cfg.nodes) {
			if (cfg.opaque || !node->reachable)
				continue;
			if (node->insn.kind == INSN_RETURN && node->insn.probe != PROBE_REFUSED)
				vec_push(sites, site_on(&node->insn, SITE_RETURN, results));
			else if (node_may_leave(node) && !(node->insn.flags & INSN_INDIRECT))
				add_function(&functions,
					     module_function_at(module, node->insn.target));
		}
	}
	cfg_free(&cfg);
	vec_free(&functions);
	call_graph_free(&blank);
}
