/* The two probe styles that let the kernel replace return addresses. */
#include "user/plan/names.h"
#include "user/plan/planner.h"

void uretprobes_add(struct planner *planner, uint32_t function, uint64_t address)
{
	vec_push(&planner->plan->sites, { address, function, NO_FUNCTION, SITE_URETPROBE,
					  .results = planned(planner, function)->results_within });
}

/*
 * Where the kernel refuses the first instruction, the return address may still be on top later.
 * Returns the site's flags.
 */
static uint16_t find_entry(struct planner *planner, uint32_t function, struct instruction *first)
{
	struct flow *flow = &planner->flow;
	const struct node *node;

	survey_decode(planner->module, planner->module->functions.items[function].address, first);
	if (function >= planner->module->own_count)
		return SITE_ENTRY;
	flow_build(planner->module, &planner->survey, function, flow);
	if (flow->is_data)
		first->probe = PROBE_REFUSED;
	if (flow->opaque)
		return SITE_ENTRY;
	node = &flow->nodes.items[flow->entry];
	while (node->insn.probe == PROBE_REFUSED && node->insn.kind == INSN_PLAIN &&
	       !node->insn.stack_growth && !(node->insn.written & LINK_REGISTER_BIT) &&
	       !(node->insn.flags & INSN_STACK_UNKNOWN) && node->next != NO_NODE)
		node = &flow->nodes.items[node->next];
	*first = node->insn;
	for (size_t i = flow->entry; i <= (size_t)(node - flow->nodes.items); i++)
		if (flow->nodes.items[i].predecessors != 1)
			return SITE_ENTRY | SITE_LOOPS;
	return SITE_ENTRY;
}

static enum problem classic_problem(const struct function *function,
				    const struct instruction *first)
{
	if (function->flags & FUNCTION_IMPORT && function->address == function->slot)
		return PROBLEM_NO_STUB;
	if (names_returns_twice(function))
		return PROBLEM_RETURNS_TWICE;
	return first->probe == PROBE_REFUSED ? PROBLEM_NO_INSTRUCTION : PROBLEM_NONE;
}

void uretprobes_plan_classic(struct planner *planner)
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
		uretprobes_add(planner, i, first.address);
	}
}

static bool calls_only(const struct planner *planner, uint32_t function, const bool *leaves)
{
	if (facts(planner, function) &
	    (FACT_CALLS_UNKNOWN | FACT_JUMPS_UNKNOWN | FACT_SWITCHES_STACKS | FACT_NEVER_RETURNS))
		return false;
	survey_each_edge(edge, &planner->survey, function)
		if (edge->kind != EDGE_CALL || !leaves[edge->to])
			return false;
	return !names_returns_twice(&planner->module->functions.items[function]);
}

/*
 * Nothing can unwind through a function that calls nothing, or only such functions. Of these, the
 * ones that unknown code may call are worth a uretprobe: their callers need no probe then.
 */
void uretprobes_choose_leaves(struct planner *planner)
{
	const int levels = 8; /* far below the kernel's limit of pending returns */
	bool *leaves = allocate_array(bool, planner->module->functions.count);
	index_vec found = { 0 };

	for (int level = 0; level < levels; level++, found.count = 0) {
		for (uint32_t i = 0; i < planner->module->own_count; i++)
			if (!leaves[i] && calls_only(planner, i, leaves))
				vec_push(&found, i);
		vec_each(index, &found)
			leaves[*index] = true;
	}
	for (uint32_t i = 0; i < planner->module->own_count; i++) {
		struct planned_function *function = planned(planner, i);
		struct instruction first;

		survey_decode(planner->module, planner->module->functions.items[i].address, &first);
		function->uretprobe = leaves[i] && function->open && function->entry == ENTRY_OWN &&
				      !function->reentered && first.probe != PROBE_REFUSED;
	}
	vec_free(&found);
	free(leaves);
}
