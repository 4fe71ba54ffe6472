#include "user/plan/uprobe/classic.h"

#include "user/plan/analysis/known_functions.h"

/*
 * Where the kernel refuses the first instruction, the return address may still be on top later.
 * Returns the site's flags.
 */
static uint16_t find_entry(struct planner *planner, uint32_t function, struct instruction *first)
{
	struct cfg *cfg = &planner->cfg;
	const struct node *node;

	decode_instruction(planner->module, planner->module->functions.items[function].address,
			   first);
	if (function >= planner->module->own_count)
		return SITE_ENTRY;
	cfg_build(planner->module, &planner->call_graph, function, cfg);
	if (cfg->is_data)
		first->probe = PROBE_REFUSED;
	if (cfg->opaque)
		return SITE_ENTRY;
	node = &cfg->nodes.items[cfg->entry];
	while (node->insn.probe == PROBE_REFUSED && node->insn.kind == INSN_PLAIN &&
	       !node->insn.stack_growth && !(node->insn.written & LINK_REGISTER_BIT) &&
	       !(node->insn.flags & INSN_STACK_UNKNOWN) && node->next != NO_NODE)
		node = &cfg->nodes.items[node->next];
	*first = node->insn;
	for (size_t i = cfg->entry; i <= (size_t)(node - cfg->nodes.items); i++)
		if (cfg->nodes.items[i].predecessors != 1)
			return SITE_ENTRY | SITE_LOOPS;
	return SITE_ENTRY;
}

static enum problem classic_problem(const struct function *function,
				    const struct instruction *first)
{
	if (function->flags & FUNCTION_IMPORT && function->address == function->slot)
		return PROBLEM_NO_STUB;
	if (function_has(function, TRAIT_RETURNS_TWICE))
		return PROBLEM_RETURNS_TWICE;
	return first->probe == PROBE_REFUSED ? PROBLEM_NO_INSTRUCTION : PROBLEM_NONE;
}

void classic_plan(struct planner *planner)
{
	for (uint32_t i = 0; i < planner->module->functions.count; i++) {
		const struct function *function = &planner->module->functions.items[i];
		struct planned_function *state = planned(planner, i);
		struct instruction first;
		uint16_t flags;

		if (state->entry == ENTRY_NONE && !(state->selected && planner->pruned))
			continue;
		flags = find_entry(planner, i, &first);
		state->problem = classic_problem(function, &first);
		state->entry = state->problem ? ENTRY_NONE : ENTRY_OWN;
		if (state->problem)
			continue;
		state->uretprobe = true;
		vec_push(&planner->plan->sites,
			 { first.address, i, NO_FUNCTION, flags, .words = 1, first.probe,
			   first.length, .lowers_stack = HAS_LINK_REGISTER });
		vec_push(&planner->plan->sites, { first.address, i, NO_FUNCTION, SITE_URETPROBE,
						  .results = state->results_within });
	}
}
