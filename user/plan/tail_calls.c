#include "user/plan/tail_calls.h"

#include "user/plan/analysis/known_functions.h"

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
		function->switches_stacks =
			facts(planner, i) & FACT_SWITCHES_STACKS ||
			function_has(&module->functions.items[i], TRAIT_SWITCHES_STACKS);
		function->ends_thread =
			function_has(&module->functions.items[i], TRAIT_ENDS_THREAD);
		function->cancels_thread =
			function_has(&module->functions.items[i], TRAIT_CANCELS_THREAD);
	}
	spread_to_callers(planner->plan, ends_frames);
	spread_to_callers(planner->plan, switches_stacks);
	free(visits);
}
