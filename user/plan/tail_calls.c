/* What functions inherit from those that jump to them, and from those that they jump to. */
#include "user/plan/analysis/known_functions.h"
#include "user/plan/planner.h"

struct jump {
	uint32_t from, to;
};

void tail_calls_spread(struct planner *planner,
		       bool (*spread)(struct planned_function *from, struct planned_function *to))
{
	VEC(struct jump) jumps = { 0 };

	for (uint32_t i = 0; i < planner->module->own_count; i++)
		call_graph_each_edge(edge, &planner->call_graph, i)
			if (edge_is_tail(edge))
				vec_push(&jumps, { i, edge->to });
	for (bool changed = true; changed;) {
		changed = false;
		vec_each(jump, &jumps)
			changed |= spread(planned(planner, jump->from), planned(planner, jump->to));
	}
	vec_free(&jumps);
}

static bool spread_ends_frames(struct planned_function *from, struct planned_function *to)
{
	return to->ends_frames && !from->ends_frames && (from->ends_frames = true);
}

static bool spread_switching(struct planned_function *from, struct planned_function *to)
{
	return to->switches_stacks && !from->switches_stacks && (from->switches_stacks = true);
}

static bool spread_openness(struct planned_function *from, struct planned_function *to)
{
	return from->open && !to->open && (to->open = true);
}

void tail_calls_spread_openness(struct planner *planner)
{
	tail_calls_spread(planner, spread_openness);
}

/* Whether a chain of tail calls that starts at `function` may come back to it. */
static bool may_reenter(const struct planner *planner, uint32_t function, uint32_t *visits)
{
	bool libraries = selection_spans_modules(planner->selection), found = false;
	index_vec pending = { 0 };

	vec_push(&pending, function);
	while (pending.count && !found) {
		uint32_t at = pending.items[--pending.count];

		found = planned(planner, function)->open &&
			(facts(planner, at) & FACT_JUMPS_UNKNOWN ||
			 (libraries && at >= planner->module->own_count));
		call_graph_each_edge(edge, &planner->call_graph, at) {
			if (!edge_is_tail(edge) || visits[edge->to] == function + 1)
				continue;
			visits[edge->to] = function + 1;
			found |= edge->to == function;
			vec_push(&pending, edge->to);
		}
	}
	vec_free(&pending);
	return found;
}

void tail_calls_describe(struct planner *planner)
{
	const struct module *module = planner->module;
	uint32_t *visits = allocate_array(uint32_t, module->functions.count);

	for (uint32_t i = 0; i < module->functions.count; i++) {
		struct planned_function *function = planned(planner, i);

		function->tail_calls |=
			facts(planner, i) & FACT_JUMPS_UNKNOWN || i >= module->own_count;
		call_graph_each_edge(edge, &planner->call_graph, i)
			function->tail_calls |= edge_is_tail(edge);
		function->reentered |= function->tail_calls && i < module->own_count &&
				       may_reenter(planner, i, visits);
		function->ends_frames =
			function->entry != ENTRY_NONE ||
			(facts(planner, i) & FACT_JUMPS_UNKNOWN && planner->plan->covers_module);
		function->switches_stacks = facts(planner, i) & FACT_SWITCHES_STACKS ||
					    names_switches_stacks(&module->functions.items[i]);
		function->ends_thread = names_ends_thread(&module->functions.items[i]);
		function->cancels_thread = names_cancels_thread(&module->functions.items[i]);
	}
	tail_calls_spread(planner, spread_ends_frames);
	tail_calls_spread(planner, spread_switching);
	free(visits);
}
