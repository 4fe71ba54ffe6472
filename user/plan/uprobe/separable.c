#include "user/plan/uprobe/separable.h"

#include "user/plan/tail_calls.h"

void separable_describe(struct planner *planner)
{
	for (uint32_t i = 0; i < planner->module->functions.count; i++) {
		struct planned_function *function = planned(planner, i);

		function->carries = function->entry != ENTRY_NONE;
		function->exposed = function->open;
		function->leaks = i >= planner->module->own_count || function->problem ||
				  facts(planner, i) & FACT_JUMPS_UNKNOWN;
	}
	spread_to_callees(planner->plan, carries);
	spread_to_callers(planner->plan, leaks);
}

void separable_mark_reserves(struct planner *planner)
{
	if (!planned(planner, planner->function)->carries || planner->selection->estimates_returns)
		return;
	vec_each(node, &planner->cfg.nodes) {
		struct mark *mark = &planner->marks.items[node - planner->cfg.nodes.items];
		bool leaves = node_may_leave(node) && node->callee != NO_FUNCTION;

		if (!node->reachable || node->insn.probe == PROBE_REFUSED)
			continue;
		mark->probed |= leaves || node->insn.kind == INSN_RETURN;
		if (leaves)
			mark->site_flags |= SITE_LEAVES |
					    (node->insn.kind == INSN_BRANCH ? SITE_CONDITIONAL : 0);
	}
}

void separable_settle(struct plan *plan)
{
	spread_to_callees(plan, exposed);
}

#define each_return_seen_by(point, plan, site)                                              \
	for (size_t at_ = vec_rank(&(plan)->return_probes, (site)->address);                \
	     at_ && (plan)->return_probes.items[at_ - 1].site == (site)->address; at_--)    \
		for (struct return_point *point = vec_find(                                 \
			     &(plan)->returns, (plan)->return_probes.items[at_ - 1].point); \
		     point; point = NULL)

static bool is_dropped(const struct plan *plan, uint32_t function)
{
	return function != NO_FUNCTION && plan->functions[function].dropped;
}

static bool sees_a_return(const struct plan *plan, const struct site *site)
{
	each_return_seen_by(point, plan, site)
		if (point->flags & RETURN_COVERED && (!is_dropped(plan, point->callee) ||
						      (point->callee < plan->module->own_count &&
						       plan->functions[point->callee].tail_calls)))
			return true;
	return false;
}

static bool is_own_exit(const struct plan *plan, const struct site *site)
{
	const struct planned_function *function = &plan->functions[site->function];

	return site->flags & (SITE_RETURN | SITE_LEAVES) && function->exposed && function->carries;
}

void separable_note_unwound(struct plan *plan, uint32_t function)
{
	if (!plan->is_separable || plan->functions[function].is_unwound)
		return;
	plan->functions[function].is_unwound = true;
	vec_push(&plan->unwound, function);
}

static bool needs_landing(const struct plan *plan, const struct site *site)
{
	if (!(site->flags & SITE_HOT_LANDING))
		return site->flags & SITE_LANDING;
	vec_each(function, &plan->unwound)
		if (!is_dropped(plan, *function))
			return true;
	return false;
}

bool separable_wants(const struct plan *plan, const struct site *site)
{
	if (site->flags & SITE_REMOVED)
		return false;
	if ((site->flags & SITE_ENTRY || is_own_exit(plan, site)) &&
	    !is_dropped(plan, site->function))
		return true;
	if (site->flags & (SITE_CALL | SITE_TAIL) && !is_dropped(plan, site->callee))
		return true;
	return site->flags & SITE_SWITCH || needs_landing(plan, site) || sees_a_return(plan, site);
}

void separable_list_served(const struct plan *plan, const struct site *site, index_vec *functions)
{
	if (site->flags & SITE_ENTRY || is_own_exit(plan, site))
		vec_push(functions, site->function);
	if (site->flags & (SITE_CALL | SITE_TAIL) && site->callee != NO_FUNCTION)
		vec_push(functions, site->callee);
	each_return_seen_by(point, plan, site)
		if (point->flags & RETURN_COVERED && point->callee != NO_FUNCTION)
			vec_push(functions, point->callee);
	if (site->flags & SITE_LANDING)
		vec_append(functions, plan->unwound.items, plan->unwound.count);
	for (size_t i = functions->count; i--;)
		if (is_dropped(plan, functions->items[i]))
			vec_remove(functions, &functions->items[i]);
}

static bool is_paused(const struct plan *plan, uint32_t function)
{
	return function != NO_FUNCTION && plan->functions[function].is_paused;
}

static void drop(struct plan *plan, uint32_t function, index_vec *dropped)
{
	if (function == NO_FUNCTION || plan->functions[function].dropped)
		return;
	plan->functions[function].dropped = true;
	if (plan->functions[function].entry != ENTRY_NONE)
		vec_push(dropped, function);
}

static void uncover(struct plan *plan, struct return_point *point, uint8_t flags)
{
	point->flags = RETURN_SHARED | flags;
	if (point->callee != NO_FUNCTION)
		plan->functions[point->callee].exposed = true;
}

/*
 * The functions that landings were seen to end go with it. Any other call that the site's function
 * makes then needs its own probe to count as returned. Returns whether one of them is only paused.
 */
static bool remove_landing(struct plan *plan, struct site *site, index_vec *dropped)
{
	bool comes_back = false;

	site->flags |= SITE_HOT_LANDING;
	vec_each(function, &plan->unwound) {
		comes_back |= is_paused(plan, *function);
		drop(plan, *function, dropped);
	}
	vec_each(point, &plan->returns)
		if (point->caller == site->function)
			uncover(plan, point, 0);
	return comes_back;
}

void separable_remove(struct plan *plan, struct site *site, index_vec *dropped)
{
	bool comes_back = is_paused(plan, site->function) || is_paused(plan, site->callee);
	bool is_own = site->flags & SITE_ENTRY || is_own_exit(plan, site);

	each_return_seen_by(point, plan, site) {
		bool pauses = point->flags & (RETURN_COVERED | RETURN_PAUSED) &&
			      is_paused(plan, point->callee);

		comes_back |= pauses;
		uncover(plan, point, pauses ? RETURN_PAUSED : 0);
	}
	if (site->flags & SITE_LANDING)
		comes_back |= remove_landing(plan, site, dropped);
	if (comes_back)
		site->flags &= ~SITE_SWITCH; /* its next window needs the rest */
	else
		site->flags |= SITE_REMOVED;
	if (is_own)
		drop(plan, site->function, dropped);
	if (site->flags & (SITE_CALL | SITE_TAIL))
		drop(plan, site->callee, dropped);
}

bool separable_resume_returns(struct plan *plan, uint32_t function, bool resumes)
{
	bool any = false;

	vec_each(point, &plan->returns) {
		if (!(point->flags & RETURN_PAUSED) || point->callee != function)
			continue;
		point->flags = RETURN_PAUSED | (resumes ? RETURN_COVERED : RETURN_SHARED);
		any = true;
	}
	return any;
}

void separable_trim(const struct plan *plan, struct site *site)
{
	if (is_dropped(plan, site->function))
		site->flags &= ~(SITE_ENTRY | SITE_LEAVES);
	if (is_dropped(plan, site->callee))
		site->flags &= ~(SITE_CALL | SITE_TAIL);
}
