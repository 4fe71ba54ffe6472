#include "user/plan/scope.h"

#include "user/plan/analysis/instrumentation.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/selection/aliases.h"
#include "user/plan/tail_calls.h"
#include "user/symbols/dwarf/definitions.h"

#define MANY_OPEN 200
#define UNLIMITED UINT32_MAX

enum verdict {
	VERDICT_NONE,
	VERDICT_ONLY,
	VERDICT_NEVER,
};

struct scope {
	struct planner *planner;
	const struct filter_spec *filter; /* empty if the filter may change while tracing */
	uint32_t depth;
	uint8_t *verdicts;
	bool *is_excluded; /* by -L, if that is given */
	uint32_t *levels; /* how many are left for each function's callees */
	uint32_t open_levels; /* the most with which unknown code may call */
	bool handles_signals, selects_all;
	index_vec pending;
};

/* In an instrumented module, the compiler's choice of functions stands in for "all". */
static bool is_wanted_by_default(struct planner *planner, uint32_t index)
{
	enum instrumentation kind =
		instrumentation_of(planner->module, &planner->call_graph, planner->signs, index);

	planned(planner, index)->reports_itself = kind == INSTRUMENTED_PAIR;
	if (!planner->signs)
		return selection_wants_all(planner->selection, planner->is_program);
	if (kind == INSTRUMENTED_SLED)
		return !selection_picks_in(planner->selection, planner->module->name,
					   planner->is_program);
	return kind != INSTRUMENTED_NOT;
}

/* A function that is only ever hidden takes no level, so nothing depends on its calls. */
static bool is_only_hidden(const struct scope *scope, uint32_t index, const struct subject *subject)
{
	struct filter_spec *filter = scope->planner->selection->filter;
	bool hidden = scope->is_excluded && scope->is_excluded[index];
	bool acts = false;

	/* Every pattern is tried, so that the user hears only of those that match nothing. */
	for (size_t i = 0; i < filter->triggers.count; i++) {
		if (!pattern_matches(&filter->triggered.items[i], subject) ||
		    i >= scope->filter->triggers.count)
			continue;
		acts |= filter->triggers.items[i].actions != ACTION_HIDE;
		hidden |= !filter->triggered.items[i].condition.index;
	}
	return hidden && !acts && !patterns_match(&filter->only, subject) &&
	       !patterns_match(&filter->never, subject);
}

static void find_excluded(struct scope *scope)
{
	const struct module *module = scope->planner->module;
	struct filter_spec *filter = scope->planner->selection->filter;
	struct definitions *definitions;

	if (!filter->locations.count)
		return;
	scope->is_excluded = allocate_array(bool, module->functions.count);
	memset(scope->is_excluded, !filter_spec_admits_file(filter, NULL), module->functions.count);
	definitions = definitions_open(module);
	for (uint32_t i = 0, line; i < module->own_count; i++) {
		const struct function *function = &module->functions.items[i];
		struct definition_query query = { function->address, function->name,
						  function->aliases };

		scope->is_excluded[i] = !filter_spec_admits_file(
			filter, definitions_source(definitions, query, &line));
	}
	definitions_close(definitions);
}

/* The enum result_kind that -W and the function's triggers ask for at its entry and exit. */
static uint16_t counters_of(struct planner *planner, const struct subject *function)
{
	struct filter_spec *filter = planner->selection->filter;
	uint32_t actions = 0;

	for (size_t i = 0; i < filter->triggers.count; i++)
		if (filter->triggers.items[i].actions &
			    (ACTION_READ_FAULTS | ACTION_READ_MEMORY | ACTION_BACKTRACE) &&
		    pattern_matches(&filter->triggered.items[i], function))
			actions |= filter->triggers.items[i].actions;
	return (planner->selection->watches.watches_cpu ? RESULT_CPU : 0) |
	       (planner->plan->variables.count ? RESULT_VARIABLES : 0) |
	       (actions & ACTION_READ_FAULTS ? RESULT_FAULTS : 0) |
	       (actions & ACTION_BACKTRACE ? RESULT_STACK : 0) |
	       (actions & ACTION_READ_MEMORY ? RESULT_MEMORY : 0);
}

static void match_patterns(struct scope *scope, uint32_t index, bool needs_name)
{
	struct planner *planner = scope->planner;
	struct selection *selection = planner->selection;
	const struct function *function = &planner->module->functions.items[index];
	char *name = needs_name ? demangle(function->name, selection->demangling) : NULL;
	struct subject subject =
		aliases_subject(selection, planner->module, function, name ?: function->name);

	if (selection_wants(selection, &subject, planner->is_program,
			    is_wanted_by_default(planner, index)) &&
	    (subject.library_call || function->size >= selection->filter->smallest) &&
	    !is_only_hidden(scope, index, &subject)) {
		planned(planner, index)->selected = true;
		planned(planner, index)->named =
			selection_is_separable(selection) && selection_names(selection, &subject);
		planned(planner, index)->counters = counters_of(planner, &subject);
		if (patterns_match(&selection->filter->only, &subject) && scope->filter->only.count)
			scope->verdicts[index] = VERDICT_ONLY;
		if (patterns_match(&selection->filter->never, &subject) &&
		    scope->filter->never.count)
			scope->verdicts[index] = VERDICT_NEVER;
	} else if (!subject.library_call) {
		scope->selects_all = false;
	}
	free(name);
}

/*
 * A callee would have the frame address of a caller that makes no frame, and so seem to end it.
 * Compilers call only their own outlined code that way, which is best shown as part of its callers.
 */
static bool *find_outlined(const struct module *module)
{
	bool *outlined = allocate_array(bool, module->functions.count);

	for (uint32_t i = 0; HAS_LINK_REGISTER && i < module->own_count; i++) {
		const struct function *caller = &module->functions.items[i];
		const uint8_t *code = module_code(module, caller->address).at;

		for (uint32_t at = 0; at < caller->size; at += LONGEST_CALL) {
			uint64_t target = arch_frameless_callee(code + at, caller->size - at,
								caller->address + at);
			uint32_t callee = target ? module_function_at(module, target) : NO_FUNCTION;

			if (callee != NO_FUNCTION)
				outlined[callee] = true;
		}
	}
	return outlined;
}

static void select_functions(struct scope *scope)
{
	struct planner *planner = scope->planner;
	const struct module *module = planner->module;
	bool needs_names = selection_needs_names(planner->selection);
	bool *outlined = find_outlined(module);

	for (uint32_t i = 0; i < module->functions.count; i++) {
		const struct function *function = &module->functions.items[i];

		scope->handles_signals |= function_has(function, TRAIT_INSTALLS_HANDLER);
		planned(planner, i)->dropped = planner->is_dropped && planner->is_dropped[i];
		if (!planned(planner, i)->dropped &&
		    !(facts(planner, i) & (FACT_FRAGMENT | FACT_PLUMBING)) && !outlined[i] &&
		    !function_is_plumbing(function) &&
		    !(planner->is_program && function->address == module->entry_point))
			match_patterns(scope, i, needs_names);
	}
	free(outlined);
}

static uint32_t one_fewer(uint32_t levels)
{
	return levels == UNLIMITED ? levels : levels - 1;
}

/* Notes that the function may be called with `levels` of depth left for it and its callees. */
static void offer(struct scope *scope, uint32_t index, uint32_t levels, enum entry_method method)
{
	struct planned_function *function = planned(scope->planner, index);

	if (scope->verdicts[index] == VERDICT_ONLY)
		levels = scope->depth;
	if (!levels || facts(scope->planner, index) & FACT_PLUMBING)
		return;
	if (function->selected) {
		if (function->entry != ENTRY_OWN)
			function->entry = method;
		levels = scope->verdicts[index] == VERDICT_NEVER ? 0 : one_fewer(levels);
	}
	if (levels > scope->levels[index]) {
		scope->levels[index] = levels;
		vec_push(&scope->pending, index);
	}
}

static void offer_to_open(struct scope *scope, uint32_t levels)
{
	struct planner *planner = scope->planner;

	if (levels <= scope->open_levels)
		return;
	scope->open_levels = levels;
	for (uint32_t i = 0; i < planner->module->functions.count; i++)
		if (planned(planner, i)->open)
			offer(scope, i, levels, ENTRY_OWN);
}

/* If false, the deepest functions are seen at their call sites, which takes fewer probes. */
static bool needs_own_entries(const struct planner *planner)
{
	return planner->is_patching || planner->module->refuses_call_probes ||
	       selection_wants_readings(planner->selection);
}

static void pass_depth_to_callees(struct scope *scope, uint32_t index)
{
	struct planner *planner = scope->planner;
	uint32_t levels = scope->levels[index];
	bool unknown = facts(planner, index) & (FACT_CALLS_UNKNOWN | FACT_JUMPS_UNKNOWN);

	/* A library may call back, and so may the kernel with a signal. */
	if (index >= planner->module->own_count ||
	    ((unknown || scope->handles_signals) &&
	     (levels > 1 || !scope->selects_all || needs_own_entries(planner))))
		offer_to_open(scope, levels);
	/* On the last level, the calls are probed where they are made and no callee is touched. */
	planned(planner, index)->probes_pointers =
		unknown && levels == 1 && !needs_own_entries(planner);
	call_graph_each_edge(edge, &planner->call_graph, index)
		offer(scope, edge->to, levels,
		      levels == 1 && edge->kind != EDGE_BRANCH &&
				      (!needs_own_entries(planner) ||
				       edge->to >= planner->module->own_count) ?
			      ENTRY_AT_CALLERS :
			      ENTRY_OWN);
}

static void offer_to_starts(struct scope *scope)
{
	struct planner *planner = scope->planner;
	const struct filter_spec *filter = scope->filter;

	for (uint32_t i = 0; i < planner->module->functions.count; i++) {
		if (scope->verdicts[i] != VERDICT_NONE) {
			planned(planner, i)->decides = true;
			offer(scope, i, scope->depth, ENTRY_OWN);
		} else if (!filter->only.count && i < planner->module->own_count &&
			   ((scope->depth == UNLIMITED && !filter->never.count) ||
			    planner->module->functions.items[i].address ==
				    planner->module->entry_point)) {
			offer(scope, i, scope->depth, ENTRY_OWN);
		}
	}
	if (!filter->only.count || selection_spans_modules(planner->selection) ||
	    !planner->is_program)
		offer_to_open(scope, scope->depth);
}

/*
 * A function that no edge leads to is reached in some other way, or not at all. Where no call can
 * be probed, all functions and stubs need probes of their own, as open ones do.
 */
static void find_open(struct planner *planner)
{
	const struct module *module = planner->module;
	bool opens_all = module->refuses_call_probes && !planner->is_patching;

	for (uint32_t i = 0; i < module->own_count; i++)
		planned(planner, i)->open = planned(planner, i)->owner == i;
	for (uint32_t i = 0; !opens_all && i < module->own_count; i++)
		call_graph_each_edge(edge, &planner->call_graph, i)
			if (edge->to != i && !(facts(planner, edge->to) & FACT_ADDRESS_TAKEN) &&
			    !(module->functions.items[edge->to].flags & FUNCTION_EXPORTED))
				planned(planner, edge->to)->open = false;
	for (uint32_t i = module->own_count; i < module->functions.count; i++) {
		const struct function *import = &module->functions.items[i];
		struct instruction first;

		decode_instruction(module, import->address, &first);
		planned(planner, i)->open = (opens_all || import->flags & FUNCTION_POINTED_AT) &&
					    first.probe != PROBE_REFUSED;
	}
}

/* Each new return address holds a task. With so many open functions, probing all is cheaper. */
static bool probes_most_open(const struct planner *planner)
{
	size_t open = 0, probed = 0;

	for (uint32_t i = 0; i < planner->module->own_count; i++) {
		open += planned(planner, i)->open;
		probed += planned(planner, i)->open && planned(planner, i)->entry == ENTRY_OWN;
	}
	return probed > MANY_OPEN && probed > open / 2;
}

/* Once layouts and counters are known, works out which results each return must read. */
static void choose_results(struct planner *planner)
{
	struct plan *plan = planner->plan;
	uint32_t count = planner->module->functions.count;
	uint16_t jumping = 0, elsewhere = 0;

	if (!selection_wants_readings(planner->selection))
		return;
	/* What another module's functions return is not known here. */
	if (selection_wants_results(planner->selection) &&
	    selection_spans_modules(planner->selection))
		elsewhere = RESULT_WORD | RESULT_STRING | RESULT_VECTOR;
	for (uint32_t i = 0; i < count; i++) {
		struct planned_function *function = planned(planner, i);

		function->results_within = function->results_behind =
			captures_result_kind(function->result) |
			(function->counters & ~RESULT_STACK);
		function->results_behind |= i >= planner->module->own_count ? elsewhere : 0;
	}
	spread_to_callers(planner->plan, results_behind);
	spread_to_callees(planner->plan, results_within);
	plan->pointer_results = elsewhere;
	for (uint32_t i = 0; i < count; i++) {
		plan->pointer_results |=
			planned(planner, i)->open ? planned(planner, i)->results_behind : 0;
		jumping |= facts(planner, i) & FACT_JUMPS_UNKNOWN ?
				   planned(planner, i)->results_within :
				   0;
	}
	for (uint32_t i = 0; i < count; i++) {
		planned(planner, i)->results_behind |=
			facts(planner, i) & FACT_JUMPS_UNKNOWN ? plan->pointer_results : 0;
		planned(planner, i)->results_within |= planned(planner, i)->open ? jumping : 0;
	}
	spread_to_callers(planner->plan, results_behind);
	spread_to_callees(planner->plan, results_within);
}

void scope_choose(struct planner *planner)
{
	size_t count = planner->module->functions.count;
	static const struct filter_spec none;
	const struct filter_spec *filter =
		planner->selection->filter->may_change ? &none : planner->selection->filter;
	struct scope scope = {
		.planner = planner,
		.filter = filter,
		.depth = filter_spec_reach(filter) ?: UNLIMITED,
		.verdicts = allocate_array(uint8_t, count),
		.levels = allocate_array(uint32_t, count),
		.selects_all = true,
	};

	aliases_choose_names(planner->module, planner->selection);
	find_excluded(&scope);
	select_functions(&scope);
	find_open(planner);

	offer_to_starts(&scope);
	/* First in, first out: the first offer that a function gets is then mostly its best. */
	for (size_t next = 0; next < scope.pending.count; next++)
		pass_depth_to_callees(&scope, scope.pending.items[next]);
	for (uint32_t i = 0; i < count; i++) {
		struct planned_function *function = planned(planner, i);

		function->shows_callees = scope.levels[i] > 0;
		if (function->entry != ENTRY_NONE && i >= planner->module->own_count &&
		    !function->open)
			function->entry = ENTRY_AT_CALLERS;
		if (planner->is_patching && function->entry != ENTRY_NONE &&
		    planner->first_kind + i > HOOK_KIND_MASK)
			function->problem = PROBLEM_TOO_MANY;
		if (function->entry != ENTRY_NONE && planner->plan->layouts) {
			function->arguments = layouts_of_arguments(planner->plan->layouts, i);
			function->result = layouts_of_result(planner->plan->layouts, i);
		}
		/* The compiler's hooks come too late and too early to see values. */
		function->reports_itself &=
			!function->arguments && !function->result && !function->counters;
		if (function->reports_itself || function->problem)
			function->entry = ENTRY_NONE;
	}
	planner->pruned = filter->only.count || filter->never.count || scope.depth != UNLIMITED;
	planner->plan->covers_module =
		(scope.selects_all && !planner->pruned) || probes_most_open(planner);
	vec_free(&scope.pending);
	free(scope.verdicts);
	free(scope.is_excluded);
	free(scope.levels);
	choose_results(planner);
}
