#include "user/plan/patch/patch_plan.h"

#include "user/base/progress.h"
#include "user/plan/analysis/instrumentation.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/patch/rewrite.h"
#include "user/plan/patch/trampoline_cfi.h"
#include "user/plan/scope.h"
#include "user/plan/tail_calls.h"
#include "user/plan/unwinders.h"
#include "user/symbols/call_frames.h"

/* A hook is put off by at most this many ordinary instructions. */
#define REACH 12
#define MOST_BRANCHES 2
#define DEEPEST 2000

struct patcher {
	struct planner *planner;
	struct patches *patches;
	struct patch_sites sites;
	bool any_pointer_leaks;
};

static struct node_state *state_at(const struct patcher *patcher, uint32_t index)
{
	return &patcher->sites.states.items[index];
}

static bool claim(struct patch_sites *sites, uint32_t index, uint16_t needs)
{
	for (enum effort effort = 0; effort <= EFFORT_ANY; effort++) {
		if (patch_sites_claim(sites, index, effort, false)) {
			sites->states.items[index].needs |= needs;
			return true;
		}
	}
	return false;
}

static struct node_state *slide(struct patch_sites *sites, uint32_t index, enum need need,
				const struct recipe *recipe, enum effort effort)
{
	bool entering = need & (NEED_ENTRY | NEED_INTERCEPT);
	int64_t depth = 0;

	for (int steps = 0; steps < REACH; steps++) {
		const struct node *node = &sites->cfg->nodes.items[index];
		struct node_state *state = &sites->states.items[index];

		if (patch_sites_claim(sites, index, effort, entering)) {
			state->needs |= need;
			if (need == NEED_ENTRY)
				state->depth = depth / RETURN_SLOT;
			return state;
		}
		depth += node->insn.stack_growth;
		if (node->insn.kind != INSN_PLAIN || node->next == NO_NODE ||
		    (recipe && !captures_survive(recipe, &node->insn)) ||
		    node->insn.flags & INSN_STACK_UNKNOWN ||
		    (entering && node->predecessors != 1) ||
		    (need == NEED_INTERCEPT && state->movable) || (depth && need != NEED_ENTRY) ||
		    depth < 0 || depth % RETURN_SLOT || depth > (int64_t)DEEPEST * RETURN_SLOT)
			break;
		index = node->next;
	}
	return NULL;
}

/* Puts a hook on an instruction, or on one that surely follows while a recipe can still be run. */
static struct node_state *hook_soon(struct patch_sites *sites, uint32_t index, enum need need,
				    const struct recipe *recipe)
{
	struct node_state *state = NULL;

	for (enum effort effort = 0; effort <= EFFORT_ANY && !state; effort++)
		state = slide(sites, index, need, recipe, effort);
	return state;
}

/* If no hook can read the arguments, falls back to one that reports only the call. */
static bool hook_entry(struct patch_sites *sites, const struct layout *arguments)
{
	uint32_t entry = sites->cfg->entry;
	struct node_state *state =
		arguments ? hook_soon(sites, entry, NEED_ENTRY, layout_recipe(arguments)) : NULL;

	if (state)
		state->reads_arguments = true;
	return state || hook_soon(sites, entry, NEED_ENTRY, NULL);
}

/* Where there is no room behind a call, there may be on each of the paths that part there. */
static void hook_each_path(struct patch_sites *sites, uint32_t index, enum need need, int branches)
{
	if (hook_soon(sites, index, need, NULL))
		return;
	for (int steps = 0; branches && steps < REACH && index != NO_NODE; steps++) {
		const struct node *node = &sites->cfg->nodes.items[index];

		if (!takes_no_time(node) || node->insn.stack_growth ||
		    node->insn.flags & INSN_STACK_UNKNOWN)
			return;
		index = node->next;
		if (node->jump == NO_NODE)
			continue;
		hook_each_path(sites, node->jump, need, branches - 1);
		if (node->next != NO_NODE)
			hook_each_path(sites, node->next, need, branches - 1);
		return;
	}
}

static void hook_return_point(struct patch_sites *sites, uint32_t index, enum need need,
			      uint16_t results)
{
	struct recipe recipe = captures_result_recipe(NULL, results);
	struct node_state *state = results ? hook_soon(sites, index, need, &recipe) : NULL;

	if (state)
		state->results |= results;
	else
		hook_each_path(sites, index, need, MOST_BRANCHES);
}

/* Its bytes in memory need not be those of the file. */
static bool may_change(const struct module *module, uint32_t function)
{
	const struct segment *segment =
		module_segment(module, module->functions.items[function].address);

	return module->relocates_code || !segment || segment->writable;
}

static bool load(struct patcher *patcher, uint32_t function)
{
	struct planner *planner = patcher->planner;

	planner_load(planner, function);
	if (planner->cfg.opaque || may_change(planner->module, function))
		return false;
	patch_sites_begin(&patcher->sites, planner->module, &planner->call_graph, &planner->cfg);
	return true;
}

/* Hooks the entry and the returns. They go first, so the trial and the real pass agree. */
static void hook_own(struct patcher *patcher, struct planned_function *function)
{
	const struct cfg *cfg = &patcher->planner->cfg;

	if (function->entry == ENTRY_OWN && !hook_entry(&patcher->sites, function->arguments)) {
		function->entry = function->open ? ENTRY_NONE : ENTRY_AT_CALLERS;
		function->problem = function->open ? PROBLEM_NO_ROOM : PROBLEM_NONE;
		patch_sites_begin(&patcher->sites, patcher->planner->module,
				  &patcher->planner->call_graph, cfg);
	}
	for (uint32_t i = 0; function->hooks_returns && i < cfg->nodes.count; i++) {
		const struct node *node = &cfg->nodes.items[i];

		/* The handler of a fault may resume at code that nothing else leads to. */
		function->leaks |= !node->reachable && node->insn.kind == INSN_RETURN;
		if (node->reachable && node->insn.kind == INSN_RETURN &&
		    !patcher->planner->selection->estimates_returns)
			function->bare_return |= !claim(&patcher->sites, i, NEED_RETURN);
		else if (node->reachable && node->callee == patcher->planner->function &&
			 node->insn.kind != INSN_CALL)
			function->reentered = function->tail_calls = true;
	}
	function->leaks |= function->bare_return;
}

/* For a function that cannot be patched: hooks it at its call sites, if all are known. */
static void give_up_on(struct planner *planner, uint32_t index)
{
	struct planned_function *function = planned(planner, index);

	function->leaks = true;
	if (function->entry == ENTRY_NONE)
		return;
	function->problem = may_change(planner->module, index) ? PROBLEM_CHANGING :
			    planner->cfg.is_data	       ? PROBLEM_COPIED :
								 PROBLEM_UNDECODABLE;
	function->entry = function->open || function->problem == PROBLEM_CHANGING ?
				  ENTRY_NONE :
				  ENTRY_AT_CALLERS;
	if (function->entry == ENTRY_AT_CALLERS && !planner_calls_libraries(planner, index))
		function->problem = PROBLEM_NONE;
}

/* What the budget has dropped is too hot to tell of the returns of its tail callers, which leak. */
static void spread_return_hooks(struct plan *plan)
{
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		vec_each(jump, &plan->jumps) {
			struct planned_function *callee = &plan->functions[jump->to];

			if (plan->functions[jump->from].hooks_returns && !callee->hooks_returns &&
			    !callee->dropped)
				callee->hooks_returns = has_changed = true;
		}
	}
}

static void try_own_hooks(struct patcher *patcher)
{
	struct planner *planner = patcher->planner;
	const struct module *module = planner->module;

	for (uint32_t i = 0; i < module->functions.count; i++) {
		planned(planner, i)->hooks_returns = planned(planner, i)->entry == ENTRY_OWN;
		planned(planner, i)->is_dispatched =
			i < module->own_count && facts(planner, i) & FACT_ADDRESS_TAKEN;
	}
	spread_return_hooks(planner->plan);
	for (uint32_t i = 0; i < module->functions.count; i++) {
		struct planned_function *function = planned(planner, i);

		progress_advance(0);
		function->leaks =
			i >= module->own_count ?
				function->hooks_returns || function->entry != ENTRY_NONE :
				function->hooks_returns && facts(planner, i) & FACT_JUMPS_UNKNOWN;
		if (i >= module->own_count || !function->hooks_returns)
			continue;
		if (load(patcher, i)) {
			hook_own(patcher, function);
			continue;
		}
		give_up_on(planner, i);
	}
	vec_each(jump, &planner->plan->jumps)
		planned(planner, jump->from)->leaks |=
			planned(planner, jump->from)->hooks_returns &&
			planned(planner, jump->to)->dropped;
	spread_to_callers(planner->plan, leaks);
	for (uint32_t i = 0; i < module->functions.count; i++)
		patcher->any_pointer_leaks |=
			planned(planner, i)->open && planned(planner, i)->leaks;
	patcher->any_pointer_leaks |= selection_spans_modules(planner->selection) || planner->signs;
	for (uint32_t i = 0; i < module->own_count && patcher->any_pointer_leaks; i++)
		planned(planner, i)->leaks |= !!(facts(planner, i) & FACT_JUMPS_UNKNOWN);
	spread_to_callers(planner->plan, leaks);
}

static bool may_leave_frame(const struct patcher *patcher, uint32_t callee)
{
	const struct planner *planner = patcher->planner;

	if (callee == NO_FUNCTION)
		return patcher->any_pointer_leaks;
	if (planned(planner, callee)->leaks || planned(planner, callee)->switches_stacks)
		return true;
	return callee >= planner->module->own_count &&
	       (selection_spans_modules(planner->selection) || planner->signs) &&
	       !function_is_compiler_hook(&planner->module->functions.items[callee]);
}

static uint8_t needs_of_transfer(const struct planner *planner, const struct node *node)
{
	const struct planned_function *caller = planned(planner, planner->function);
	const struct function *callee = &planner->module->functions.items[node->callee];
	bool import = callee->flags & FUNCTION_IMPORT;
	uint8_t needs = 0;

	if (is_seen_at_call(planner, planner->function, node->callee))
		needs = NEED_CALLEE;
	else if (planned(planner, node->callee)->switches_stacks &&
		 !announces_itself(planner, node->callee))
		needs = NEED_SWITCH;
	if (node->insn.kind != INSN_CALL && import && !announces_itself(planner, node->callee) &&
	    caller->open && (needs || caller->hooks_returns) && !function_is_plumbing(callee) &&
	    !function_inspects_caller(callee))
		needs |= NEED_DEPART;
	return needs;
}

/* Python's records have no stack pointer, so under Python such a tail call must be reported. */
static bool may_vanish(const struct planner *planner, const struct node *node)
{
	const struct planned_function *function = planned(planner, planner->function);

	if (!planner->selection->python || !function->hooks_returns || !function->open ||
	    !node->reachable || !node_may_leave(node))
		return false;
	if (node->callee != NO_FUNCTION)
		return node->callee >= planner->module->own_count &&
		       function_inspects_caller(&planner->module->functions.items[node->callee]);
	return node->insn.flags & INSN_INDIRECT &&
	       !call_frames_inside_frame(planner->module, node->insn.address);
}

static void hook_transfers(struct patcher *patcher)
{
	struct planner *planner = patcher->planner;

	for (uint32_t i = 0; i < planner->cfg.nodes.count; i++) {
		const struct node *node = &planner->cfg.nodes.items[i];
		uint8_t needs = node->reachable && node->callee != NO_FUNCTION ?
					needs_of_transfer(planner, node) :
					0;

		if (needs && !claim(&patcher->sites, i, needs) && needs & NEED_CALLEE)
			planned(planner, node->callee)->problem = PROBLEM_CALL_UNPATCHED;
		if (may_vanish(planner, node))
			claim(&patcher->sites, i, NEED_VANISH);
	}
}

/* Whether a return without a hook follows at once, so that the callee's end stands for both. */
static bool leads_to_bare_return(const struct patcher *patcher, uint32_t index)
{
	for (int steps = 0; steps < REACH && index != NO_NODE; steps++) {
		const struct node *node = &patcher->planner->cfg.nodes.items[index];

		if (node->insn.kind == INSN_RETURN)
			return !(state_at(patcher, index)->needs & NEED_RETURN);
		if (!takes_no_time(node) || node->insn.kind == INSN_BRANCH)
			break;
		index = node->insn.kind == INSN_JUMP ? node->jump : node->next;
	}
	return false;
}

static void hook_arrivals(struct patcher *patcher)
{
	const struct planner *planner = patcher->planner;

	for (uint32_t i = 0; i < planner->cfg.nodes.count; i++) {
		const struct node *node = &planner->cfg.nodes.items[i];

		if (node->landing_pad)
			hook_return_point(&patcher->sites, i, NEED_LANDING, 0);
		if (!node->reachable || node->insn.kind != INSN_CALL || node->next == NO_NODE ||
		    state_at(patcher, i)->dropped)
			continue;
		if (planned(planner, planner->function)->bare_return &&
		    leads_to_bare_return(patcher, node->next))
			vec_push(&planner->plan->returns,
				 { node->insn.address + node->insn.length, planner->function });
		if (node->callee != NO_FUNCTION &&
		    function_has(&planner->module->functions.items[node->callee],
				 TRAIT_RETURNS_TWICE))
			hook_return_point(&patcher->sites, node->next, NEED_LANDING,
					  results_behind(planner, node));
		else if (may_leave_frame(patcher, node->callee))
			hook_return_point(&patcher->sites, node->next, NEED_RETURNED,
					  results_behind(planner, node));
	}
}

static bool needs_hooks(const struct patcher *patcher, uint32_t index)
{
	const struct planner *planner = patcher->planner;
	bool unwinds = planner->module->functions.items[index].exception_table;

	if (planned(planner, index)->owner != index ||
	    (facts(planner, index) & FACT_PLUMBING &&
	     module_function_at(planner->module, planner->plan->body_return) != index))
		return false;
	if (planned(planner, index)->hooks_returns || planned(planner, index)->intercept ||
	    (facts(planner, index) & FACT_CALLS_UNKNOWN && patcher->any_pointer_leaks))
		return true;
	call_graph_each_edge(edge, &planner->call_graph, index) {
		const struct function *callee = &planner->module->functions.items[edge->to];

		if (is_seen_at_call(planner, index, edge->to) ||
		    (unwinds && planned(planner, edge->to)->selected) ||
		    may_leave_frame(patcher, edge->to) ||
		    (callee->flags & FUNCTION_IMPORT &&
		     (function_has(callee, TRAIT_RETURNS_TWICE) ||
		      function_has(callee, TRAIT_BEGINS_CATCH))))
			return true;
	}
	return false;
}

/* Such an import may be called through a pointer, which leads to its stub. */
static void hook_stub(struct patcher *patcher, uint32_t index)
{
	struct planner *planner = patcher->planner;
	struct cfg *cfg = &planner->cfg;
	struct node node = { .next = NO_NODE, NO_NODE, NO_FUNCTION, 1, .reachable = true };

	node.insn.address = planner->module->functions.items[index].address;
	do
		decode_instruction(planner->module, node.insn.address + node.insn.length,
				   &node.insn);
	while (node.insn.kind == INSN_PLAIN && !(node.insn.flags & INSN_READS_SLOT));
	cfg->nodes.count = cfg->entry = 0;
	cfg->computes_jumps = false;
	vec_push(&cfg->nodes, node);
	patch_sites_begin(&patcher->sites, planner->module, &planner->call_graph, cfg);
	if (!claim(&patcher->sites, 0,
		   NEED_ENTRY |
			   (function_inspects_caller(&planner->module->functions.items[index]) ?
				    0 :
				    NEED_DEPART)))
		planned(planner, index)->problem = PROBLEM_NO_ROOM;
	state_at(patcher, 0)->reads_arguments = planned(planner, index)->arguments;
}

static void rewrite(struct patcher *patcher, uint32_t index)
{
	struct planner *planner = patcher->planner;

	rewrite_function(&(struct rewrite){ patcher->patches, &patcher->sites, planner->plan,
					    planner->first_kind, index,
					    planned(planner, index)->intercept - 1 });
}

static void hook_module(struct patcher *patcher)
{
	struct planner *planner = patcher->planner;
	const struct module *module = planner->module;

	spread_to_callees(planner->plan, open);
	try_own_hooks(patcher);
	tail_calls_describe(planner);
	for (uint32_t i = 0; i < module->own_count; i++) {
		progress_advance(0);
		if (!needs_hooks(patcher, i) || !load(patcher, i))
			continue;
		hook_own(patcher, planned(planner, i));
		if (planned(planner, i)->intercept)
			hook_soon(&patcher->sites, planner->cfg.entry, NEED_INTERCEPT, NULL);
		hook_transfers(patcher);
		if (!planner->selection->estimates_returns)
			hook_arrivals(patcher);
		rewrite(patcher, i);
	}
	for (uint32_t i = module->own_count; i < module->functions.count; i++) {
		if (planned(planner, i)->entry == ENTRY_OWN && !may_change(module, i)) {
			hook_stub(patcher, i);
			rewrite(patcher, i);
		}
	}
	vec_sort_by_key(&planner->plan->returns);
}

/* For a module that is not traced, but has functions that the runtime must intercept. */
static void hook_intercepts(struct patcher *patcher)
{
	struct planner *planner = patcher->planner;

	for (uint32_t i = 0; i < planner->module->own_count; i++)
		if (planned(planner, i)->intercept && load(patcher, i) &&
		    hook_soon(&patcher->sites, planner->cfg.entry, NEED_INTERCEPT, NULL))
			rewrite(patcher, i);
}

static bool is_c_runtime(const struct module *module, bool is_program)
{
	return library_is_c_runtime(module->name) || module_is_loader(module) ||
	       (is_program && !module_interpreter(module));
}

/* No loader binds such a program's calls of the compiler's hooks to the runtime. */
static bool has_own_hooks(const struct module *module, bool is_program)
{
	return is_program && !module_uses_glibc_loader(module);
}

static void mark_intercepts(struct planner *planner, const struct unwinder *unwinder,
			    bool is_running)
{
	bool is_runtime = is_c_runtime(planner->module, planner->is_program);
	GElf_Sym symbol;

	for (const struct named_intercept *named = intercepted_functions; named->name; named++) {
		uint32_t function =
			(is_runtime || named->in_any_module) &&
					module_find_symbol(planner->module, named->name, &symbol) ?
				module_function_at(planner->module, symbol.st_value) :
				NO_FUNCTION;

		if (function != NO_FUNCTION &&
		    !(is_running && named->intercept >= INTERCEPT_MADVISE &&
		      named->intercept <= INTERCEPT_PRLIMIT))
			planned(planner, function)->intercept = named->intercept + 1;
	}
	for (size_t i = 0; i < unwinder->count; i++)
		planned(planner, unwinder->functions[i].function)->intercept =
			unwinder->functions[i].step + 1;
}

struct plan *patch_plan_build(struct module *module, struct selection *selection, bool is_program,
			      uint32_t first_function, const struct running_code *running,
			      struct patches *patches)
{
	struct planner planner = { module,
				   selection,
				   is_program,
				   .is_patching = true,
				   .first_kind = HOOK_FIRST_FUNCTION + first_function,
				   .signs = has_own_hooks(module, is_program) || running ?
						    0 :
						    instrumentation_signs(module),
				   .is_dropped = running ? running->is_dropped : NULL };
	bool traced = (planner.signs && !selection->lifecycle_only) ||
		      selection_wants_functions(selection, module->name, is_program) ||
		      selection_wants_library_calls(selection, module->name, is_program);
	struct patcher patcher = { &planner, patches, { running } };
	struct unwinder unwinder;

	if (!traced && !is_c_runtime(module, is_program) && !unwinders_may_be_in(module))
		return NULL;
	planner_begin(&planner, traced);
	unwinders_find(module, &unwinder);
	patches_begin(patches, module);
	mark_intercepts(&planner, &unwinder, running);
	if (traced) {
		scope_choose(&planner);
		hook_module(&patcher);
	} else {
		hook_intercepts(&patcher);
	}
	trampoline_cfi_append(patches);
	patch_sites_free(&patcher.sites);
	if (traced)
		return planner_finish(&planner);
	plan_free(planner_finish(&planner));
	return NULL;
}
