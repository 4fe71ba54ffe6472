#include "user/plan/uprobe/uprobe_plan.h"

#include "user/plan/analysis/known_functions.h"
#include "user/plan/scope.h"
#include "user/plan/tail_calls.h"
#include "user/plan/uprobe/entries.h"
#include "user/plan/uprobe/exits.h"
#include "user/plan/uprobe/separable.h"

/* Unreachable code gets no probes, but a signal handler may resume there and make its calls. */
static void open_unreached_callees(struct planner *planner)
{
	vec_each(node, &planner->cfg.nodes) {
		uint32_t callee;

		if (node->reachable || node->untouchable || node->insn.flags & INSN_INDIRECT ||
		    (node->insn.kind != INSN_CALL && node->insn.kind != INSN_JUMP))
			continue;
		callee = destination_of(planner->module, &node->insn);
		if (callee < planner->module->own_count && callee != planner->function)
			planned(planner, callee)->open = true;
	}
}

static bool needs_probes(const struct planner *planner, uint32_t index)
{
	const struct planned_function *function = planned(planner, index);

	if (planner->call_graph.facts.items[index].owner != index)
		return false;
	if (facts(planner, index) & FACT_PLUMBING)
		return module_function_at(planner->module, planner->plan->body_return) == index &&
		       planner->plan->covers_module;
	if (function->entry == ENTRY_OWN || function->probes_pointers || function->carries ||
	    planner->plan->covers_module)
		return true;
	call_graph_each_edge(edge, &planner->call_graph, index) {
		const struct planned_function *callee = planned(planner, edge->to);
		const struct function *symbol = &planner->module->functions.items[edge->to];

		if (is_seen_at_call(planner, index, edge->to) || callee->switches_stacks ||
		    (callee->ends_frames && callee->entry != ENTRY_AT_CALLERS) ||
		    (symbol->name[0] != '_' || symbol->name[1] != 'Z' ?
			     function_has(symbol, TRAIT_RETURNS_TWICE) ||
				     function_has(symbol, TRAIT_BEGINS_CATCH) :
			     false))
			return true;
	}
	return false;
}

/* For a function that cannot be probed: its callees then need entry probes of their own. */
static void give_up_on(struct planner *planner, uint32_t index)
{
	struct planned_function *function = planned(planner, index);

	if (function->entry != ENTRY_NONE || function->shows_callees)
		function->problem = planner->cfg.is_data ? PROBLEM_COPIED : PROBLEM_UNDECODABLE;
	function->opaque = true;
	planner->call_graph.facts.items[index].flags |= FACT_JUMPS_UNKNOWN;
	planner->plan->has_opaque_code = true;
	call_graph_each_edge(edge, &planner->call_graph, index) {
		struct planned_function *callee = planned(planner, edge->to);

		callee->open = true;
		if (callee->entry == ENTRY_AT_CALLERS && edge->to < planner->module->own_count)
			callee->entry = ENTRY_OWN;
	}
}

/* Finds what cannot be probed, and returns the functions that have no cheap entry probe. */
static index_vec inspect_entries(struct planner *planner)
{
	index_vec expensive = { 0 };

	for (uint32_t i = 0; i < planner->module->own_count; i++) {
		struct planned_function *function = planned(planner, i);
		const struct node *first;
		uint32_t cost;

		if (!needs_probes(planner, i) && function->entry == ENTRY_NONE)
			continue;
		planner_load(planner, i);
		if (planner->cfg.opaque) {
			give_up_on(planner, i);
			if (function->entry != ENTRY_NONE)
				vec_push(&expensive, i);
			continue;
		}
		open_unreached_callees(planner);
		first = &planner->cfg.nodes.items[entries_first(planner)];
		cost = entries_cost(planner);
		if (cost > 2 * COST_EMULATED)
			vec_push(&expensive, i);
		if (cost == COST_NEVER && first->insn.probe == PROBE_REFUSED)
			function->problem = PROBLEM_NO_INSTRUCTION;
		function->reentered = first->predecessors != 1;
		if (function->reentered && function->hot)
			function->problem = PROBLEM_HOT_LOOP;
		vec_each(node, &planner->cfg.nodes)
			if (node->callee == i && node->insn.kind != INSN_CALL)
				function->reentered = function->tail_calls = true;
	}
	return expensive;
}

/* A function with no cheap entry probe is probed at its call sites, if all are known. */
static void choose_entry_methods(struct planner *planner)
{
	index_vec expensive = inspect_entries(planner);
	bool *reached_otherwise = allocate_array(bool, planner->module->functions.count);

	for (uint32_t i = 0; i < planner->module->own_count; i++) {
		planned(planner, i)->open |= planned(planner, i)->splits_stack; /* to __morestack */
		reached_otherwise[i] |= planned(planner, i)->open;
		call_graph_each_edge(edge, &planner->call_graph, i)
			reached_otherwise[edge->to] |= edge->kind == EDGE_BRANCH;
	}
	spread_to_callees(planner->plan, open);
	vec_each(index, &expensive) {
		struct planned_function *function = planned(planner, *index);

		if (function->entry == ENTRY_OWN && !reached_otherwise[*index])
			function->entry = ENTRY_AT_CALLERS;
		if (function->entry == ENTRY_OWN && function->problem)
			function->entry = ENTRY_NONE;
		else if (!function->opaque || !planner_calls_libraries(planner, *index))
			function->problem = PROBLEM_NONE;
	}
	free(reached_otherwise);
	vec_free(&expensive);
}

static void mark_calls(struct planner *planner)
{
	bool pointers = planned(planner, planner->function)->probes_pointers;

	vec_each(node, &planner->cfg.nodes) {
		struct mark *mark = &planner->marks.items[node - planner->cfg.nodes.items];
		bool call = node->insn.kind == INSN_CALL;

		if (!node->reachable || (!call && !node_may_leave(node)))
			continue;
		if (node->callee == NO_FUNCTION ?
			    !pointers || !(node->insn.flags & INSN_INDIRECT) :
			    !is_seen_at_call(planner, planner->function, node->callee))
			continue;
		if (node->insn.probe == PROBE_REFUSED) {
			if (node->callee != NO_FUNCTION)
				planned(planner, node->callee)->problem = PROBLEM_NO_INSTRUCTION;
			continue;
		}
		mark->probed = true;
		mark->site_flags = (call ? SITE_CALL : SITE_TAIL) |
				   (node->insn.kind == INSN_BRANCH ? SITE_CONDITIONAL : 0) |
				   (node->callee == NO_FUNCTION ? SITE_POINTER : 0);
	}
}

static void plan_function(struct planner *planner, uint32_t index)
{
	planner_load(planner, index);
	if (planner->cfg.opaque)
		return;
	mark_calls(planner);
	if (planned(planner, index)->entry == ENTRY_OWN)
		entries_mark(planner);
	exits_mark(planner);
	if (planner->plan->is_separable)
		separable_mark_reserves(planner);
	planner_collect_marks(planner);
}

/* A library call that may be made through a pointer can only be seen in its stub. */
static void plan_stub(struct planner *planner, uint32_t index)
{
	struct instruction first;

	decode_instruction(planner->module, planner->module->functions.items[index].address,
			   &first);
	vec_push(&planner->plan->sites,
		 { first.address, index, NO_FUNCTION, SITE_ENTRY | SITE_CHECKED,
		   .probe = first.probe, first.length, .lowers_stack = HAS_LINK_REGISTER });
}

static void plan_from_code(struct planner *planner)
{
	choose_entry_methods(planner);
	tail_calls_describe(planner);
	if (planner->plan->is_separable)
		separable_describe(planner);
	for (uint32_t i = 0; i < planner->module->own_count; i++)
		if (needs_probes(planner, i))
			plan_function(planner, i);
	for (uint32_t i = planner->module->own_count; i < planner->module->functions.count; i++)
		if (planned(planner, i)->entry == ENTRY_OWN)
			plan_stub(planner, i);
	vec_sort_by_key(&planner->plan->returns);
	entries_link_implied(planner);
	vec_sort_by_key(&planner->plan->return_probes);
	separable_settle(planner->plan);
}

/*
 * Where the kernel refuses the first instruction, the return address may still be on top later.
 * Returns the site's flags.
 */
static uint16_t find_classic_entry(struct planner *planner, uint32_t function,
				   struct instruction *first)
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

/* --probes=classic: a uprobe and a uretprobe on every function. */
static void plan_classic(struct planner *planner)
{
	for (uint32_t i = 0; i < planner->module->functions.count; i++) {
		const struct function *function = &planner->module->functions.items[i];
		struct planned_function *state = planned(planner, i);
		struct instruction first;
		uint16_t flags;

		if (state->entry == ENTRY_NONE && !(state->selected && planner->pruned))
			continue;
		flags = find_classic_entry(planner, i, &first);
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

/* At one address, a uretprobe sorts before the probe on the instruction. */
static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_numbers(b->flags, a->flags);
}

struct plan *uprobe_plan_build(struct module *module, struct selection *selection, bool is_program,
			       const index_vec *hot)
{
	struct planner planner = { module, selection, is_program };

	planner_begin(&planner, true);
	planner.plan->style = selection->style;
	planner.plan->is_separable = selection_is_separable(selection);
	vec_each(function, hot)
		planner.plan->functions[*function].hot = true;
	scope_choose(&planner);

	if (selection->style == PROBES_CLASSIC)
		plan_classic(&planner);
	else
		plan_from_code(&planner);
	vec_sort(&planner.plan->sites, compare_sites);
	return planner_finish(&planner);
}
