/* The steps of plan_build(), and the state that they share. */
#pragma once

#include "user/plan/analysis/cfg.h"
#include "user/plan/plan.h"

/* Probes are moved past at most this many ordinary instructions. */
#define ENTRY_REACH 48
#define EXIT_REACH 160

/* The costs of choices, in units that can be halved at several branches. */
#define COST_EMULATED 256U
#define COST_NEVER (UINT32_MAX / 4)

/* What is planned for one instruction of the current function. */
struct mark {
	uint16_t site_flags;
	uint16_t depth;
	uint16_t distance; /* see exits.c */
	uint8_t return_flags;
	bool probed;
	uint16_t results;
	bool loop_known, loops;
	uint32_t searched_from;
};

struct planner {
	struct module *module;
	struct selection *selection;
	bool is_program;
	bool pruned; /* filters have taken probes from some selected functions */
	struct call_graph call_graph;
	struct plan *plan;

	/* For the mcount engine; otherwise 0. */
	struct patches *patches;
	uint32_t first_kind;
	unsigned signs; /* of instrumentation */

	uint32_t function;
	uint64_t return_address; /* whose probes are being marked, or 0 */
	struct cfg cfg;
	VEC(struct mark) marks; /* parallel to the CFG's nodes */
};

static inline struct planned_function *planned(const struct planner *planner, uint32_t function)
{
	return &planner->plan->functions[function];
}

static inline uint32_t facts(const struct planner *planner, uint32_t function)
{
	return planner->call_graph.facts.items[function].flags;
}

/* Whether a call to it is always followed at once by a probe hit that names it. */
static inline bool announces_itself(const struct planner *planner, uint32_t function)
{
	return function != NO_FUNCTION && planned(planner, function)->entry == ENTRY_OWN &&
	       !planned(planner, function)->splits_stack;
}

static inline uint16_t results_behind(const struct planner *planner, const struct node *call)
{
	return call->callee == NO_FUNCTION ? planner->plan->pointer_results :
					     planned(planner, call->callee)->results_behind;
}

/* Whether the current function's arguments can still be read after this instruction. */
static inline bool keeps_arguments(const struct planner *planner, const struct node *node)
{
	const struct layout *layout = planned(planner, planner->function)->arguments;

	return !layout || captures_survive(layout_recipe(layout), &node->insn);
}

/* It breaks a tie: the handler of a fault may decode the instruction, and would find the probe. */
static inline uint32_t cost_of_faults(const struct instruction *insn)
{
	return insn->probe == PROBE_STEPPED && !(insn->flags & INSN_FAULTLESS) ? COST_EMULATED : 0;
}

/* Whether a probe may be put off until after this instruction. */
static inline bool takes_no_time(const struct node *node)
{
	if (node->insn.kind == INSN_JUMP)
		return node->jump != NO_NODE;
	if (node->insn.kind == INSN_BRANCH)
		return node->jump != NO_NODE && node->next != NO_NODE;
	return node->insn.kind == INSN_PLAIN && node->next != NO_NODE;
}

/* scope.c: decides which functions need probes, given the selection and its filters. */
void scope_choose(struct planner *planner);
bool scope_probes_call(const struct planner *planner, uint32_t caller, uint32_t callee);

/* plan.c: makes a function the current one, and builds its CFG. */
void planner_load(struct planner *planner, uint32_t function);
bool planner_calls_libraries(const struct planner *planner, uint32_t function);

/* tail_calls.c: spreads a property until nothing changes. `spread` says if it changed one. */
void tail_calls_spread(struct planner *planner,
		       bool (*spread)(struct planned_function *from, struct planned_function *to));
void tail_calls_spread_openness(struct planner *planner);
void tail_calls_describe(struct planner *planner);

/* captures.c */
void captures_find_variables(struct planner *planner);
uint16_t captures_counters(struct planner *planner, const struct subject *function);

/* Once the layouts and counters are known, works out which results each return must read. */
void captures_choose(struct planner *planner);

/* hooks.c: the patches for a traced module, or only those that the runtime needs for itself. */
void hooks_plan(struct planner *planner);
void hooks_plan_intercepts(struct planner *planner);

/* entries.c. With the CFG built: the cost of the best probes at the function's entry. */
uint32_t entries_cost(struct planner *planner);
void entries_mark(struct planner *planner);

/* The function's first node, behind any nops that cannot be probed. */
uint32_t entries_first(const struct planner *planner);

/* Once every function is planned: sizes the stack reads that find implied callers. */
void entries_link_implied(struct planner *planner);

/* exits.c: marks the probes that notice the current function's callees returning. */
void exits_mark(struct planner *planner);

/* separable.c. The first comes after tail_calls_describe(), the second after exits_mark(). */
void separable_describe(struct planner *planner);
void separable_mark_reserves(struct planner *planner);

/* classic.c */
void classic_plan(struct planner *planner);
