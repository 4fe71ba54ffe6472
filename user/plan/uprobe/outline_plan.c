#include "user/plan/uprobe/outline_plan.h"

#include "user/plan/scope.h"
#include "user/plan/tail_calls.h"
#include "user/plan/uprobe/entries.h"
#include "user/symbols/call_frames.h"

struct plan *outline_plan_begin(struct outline_plan *outline, struct module *module,
				struct selection *selection)
{
	struct planner *planner = &outline->planner;

	*planner = (struct planner){ module, selection, true };
	planner_begin(planner, true);
	scope_choose(planner);
	tail_calls_describe(planner);
	planner->plan->is_separable = planner->plan->is_outline = true;
	planner->plan->covers_module = false;
	outline->is_eligible = allocate_array(bool, module->functions.count);
	for (uint32_t i = 0; i < module->functions.count; i++) {
		struct planned_function *function = planned(planner, i);

		outline->is_eligible[i] = function->entry != ENTRY_NONE && i < module->own_count &&
					  function->owner == i && !function->splits_stack &&
					  !function->switches_stacks;
		function->entry = ENTRY_NONE;
		function->dropped = true;
	}
	return planner->plan;
}

static bool leaves(const struct node *node)
{
	return node->reachable && (node->insn.kind == INSN_RETURN || node_may_leave(node));
}

static enum problem find_problem(struct planner *planner)
{
	const struct node *first;

	if (planner->cfg.opaque)
		return planner->cfg.is_data ? PROBLEM_COPIED : PROBLEM_UNDECODABLE;
	first = &planner->cfg.nodes.items[entries_first(planner)];
	if (first->insn.probe == PROBE_REFUSED && entries_cost(planner) == COST_NEVER)
		return PROBLEM_NO_INSTRUCTION;
	return PROBLEM_NONE;
}

/* Such a jump is no tail call. It is a switch, or leads to cold code, and may be in a hot loop. */
static bool keeps_frame(const struct planner *planner, const struct node *node)
{
	return node->insn.kind != INSN_RETURN &&
	       !call_frames_is_frameless(planner->module, node->insn.address);
}

/* One that leaves by a jump `leaks`, so the place that it returns to gets a late probe. */
static void mark_exits(struct planner *planner)
{
	struct planned_function *function = planned(planner, planner->function);

	vec_each(node, &planner->cfg.nodes) {
		struct mark *mark = &planner->marks.items[node - planner->cfg.nodes.items];

		if (!leaves(node))
			continue;
		function->leaks |=
			node->insn.kind != INSN_RETURN || node->insn.probe == PROBE_REFUSED;
		function->reentered |= node->callee == planner->function;
		if (node->insn.probe == PROBE_REFUSED || keeps_frame(planner, node))
			continue;
		mark->probed = true;
		if (node->insn.kind != INSN_RETURN)
			mark->site_flags |= SITE_LEAVES |
					    (node->insn.kind == INSN_BRANCH ? SITE_CONDITIONAL : 0);
	}
}

bool outline_plan_add(struct outline_plan *outline, uint32_t index, site_vec *sites)
{
	struct planner *planner = &outline->planner;
	struct planned_function *function = planned(planner, index);
	struct plan *plan = planner->plan;
	size_t first = plan->sites.count;

	outline->is_eligible[index] = false;
	planner_load(planner, index);
	function->problem = find_problem(planner);
	if (function->problem)
		return false;
	function->entry = ENTRY_OWN;
	function->exposed = function->carries = true;
	function->reentered |= planner->cfg.nodes.items[entries_first(planner)].predecessors != 1;
	mark_exits(planner);
	entries_mark(planner);
	planner_collect_marks(planner);
	for (size_t i = first; i < plan->sites.count; i++)
		plan->sites.items[i].words = plan->sites.items[i].flags & SITE_ENTRY ? 1 : 0;
	vec_append(sites, plan->sites.items + first, plan->sites.count - first);
	vec_sort_by_key(&plan->sites);
	return true;
}

void outline_plan_end(struct outline_plan *outline)
{
	if (!outline->is_eligible)
		return;
	call_graph_free(&outline->planner.call_graph);
	cfg_free(&outline->planner.cfg);
	vec_free(&outline->planner.marks);
	free(outline->is_eligible);
}
