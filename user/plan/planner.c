#include "user/plan/planner.h"

#include "user/plan/analysis/call_graph_cache.h"
#include "user/plan/analysis/loaded_imports.h"
#include "user/symbols/functions.h"

static bool loads_imports(const struct planner *planner, uint32_t function)
{
	call_graph_each_edge(edge, &planner->call_graph, function)
		if (edge->kind == EDGE_LOAD)
			return true;
	return false;
}

bool planner_calls_libraries(const struct planner *planner, uint32_t function)
{
	call_graph_each_edge(edge, &planner->call_graph, function)
		if (edge->to >= planner->module->own_count)
			return true;
	return false;
}

void planner_load(struct planner *planner, uint32_t function)
{
	planner->function = function;
	cfg_build(planner->module, &planner->call_graph, function, &planner->cfg);
	if (!planner->cfg.opaque && loads_imports(planner, function))
		loaded_imports_resolve(planner->module, &planner->cfg);
	vec_reserve(&planner->marks, planner->cfg.nodes.count + 1);
	planner->marks.count = planner->cfg.nodes.count;
	memset(planner->marks.items, 0, planner->marks.count * sizeof(*planner->marks.items));
}

void planner_collect_marks(struct planner *planner)
{
	const struct planned_function *function = planned(planner, planner->function);
	struct plan *plan = planner->plan;

	vec_each(node, &planner->cfg.nodes) {
		const struct mark *mark = &planner->marks.items[node - planner->cfg.nodes.items];
		const struct instruction *insn = &node->insn;
		bool returns = insn->kind == INSN_RETURN;
		uint16_t flags = mark->site_flags | (returns ? SITE_RETURN : 0);
		uint8_t return_flags = mark->return_flags;

		if (function->hot && return_flags & RETURN_SHARED)
			return_flags &= ~RETURN_COVERED;
		if (return_flags)
			vec_push(&plan->returns,
				 { insn->address + insn->length, planner->function, node->callee,
				   mark->depth, return_flags, insn->length });
		if (flags & (SITE_ENTRY | SITE_TAIL) && function->open &&
		    !planner->selection->estimates_returns && !plan->is_separable &&
		    (flags & SITE_ENTRY || function->entry != ENTRY_OWN))
			flags |= SITE_CHECKED;
		if (mark->probed && !(function->hot && flags & SITE_SHARED))
			vec_push(&plan->sites,
				 { insn->address, planner->function, node->callee, flags,
				   mark->depth, flags & SITE_TAIL ? 1 : 0, insn->probe,
				   insn->length,
				   mark->results | (returns ? function->results_within : 0),
				   node_lowers_stack(node) });
	}
}

static void find_variables(struct planner *planner)
{
	GElf_Sym symbol;

	for (size_t i = 0; planner->is_program && i < planner->selection->watches.variables.count;
	     i++) {
		const char *name = planner->selection->watches.variables.items[i];

		if (module_find_variable(planner->module, name, &symbol) && symbol.st_size &&
		    symbol.st_value % sizeof(uint64_t) + symbol.st_size <= sizeof(uint64_t) &&
		    symbol.st_value < INT32_MAX)
			vec_push(&planner->plan->variables,
				 { name, symbol.st_value, symbol.st_size });
	}
}

void planner_begin(struct planner *planner, bool has_call_graph)
{
	struct module *module = planner->module;
	struct plan *plan = planner->plan = allocate(struct plan);

	module_load_functions(module, has_call_graph && selection_wants_functions(
								planner->selection, module->name,
								planner->is_program));
	if (has_call_graph)
		call_graph_build_cached(module, &planner->call_graph);
	else
		call_graph_build_blank(module, &planner->call_graph);
	plan->module = module;
	find_variables(planner);
	plan->layouts = has_call_graph ? layouts_create(module, planner->selection) : NULL;
	plan->functions = allocate_array(struct planned_function, module->functions.count);
	for (uint32_t i = 0; i < module->functions.count; i++) {
		plan->functions[i].owner = planner->call_graph.facts.items[i].owner;
		plan->functions[i].splits_stack = facts(planner, i) & FACT_SPLITS_STACK;
		call_graph_each_edge(edge, &planner->call_graph, i)
			if (edge_is_tail(edge))
				vec_push(&plan->jumps, { i, edge->to });
	}
	vec_append(&plan->data, planner->call_graph.data.items, planner->call_graph.data.count);
	plan->body_return = planner->call_graph.summary.body_return;
	plan->has_opaque_code = planner->call_graph.summary.calls_from_gaps || plan->body_return;
}

struct plan *planner_finish(struct planner *planner)
{
	call_graph_free(&planner->call_graph);
	if (!planner->plan->is_separable)
		vec_free(&planner->plan->jumps);
	cfg_free(&planner->cfg);
	vec_free(&planner->marks);
	return planner->plan;
}
