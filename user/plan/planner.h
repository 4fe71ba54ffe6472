/* The state that the uprobe planner and the patch planner build a plan with. */
#pragma once

#include "user/plan/analysis/cfg.h"
#include "user/plan/captures.h"

/* Probes are moved past at most this many ordinary instructions. */
#define ENTRY_REACH 48
#define EXIT_REACH 160

/* The costs of choices, in units that can be halved at several branches. */
#define COST_EMULATED 256U
#define COST_NEVER (UINT32_MAX / 4)

/* What the uprobe planner has decided for one instruction of the current function. */
struct mark {
	uint16_t site_flags;
	uint16_t depth;
	uint16_t distance; /* to the next probe hit; see exits.c */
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
	bool pruned; /* -F, -N or -D may leave selected functions without probes */
	struct call_graph call_graph;
	struct plan *plan;

	/* For the patch planner; otherwise 0. */
	bool is_patching;
	uint32_t first_kind; /* of the entry hook for the module's first function */
	unsigned signs; /* of instrumentation */
	const bool *is_dropped; /* by function, or NULL */

	uint32_t function; /* the current one */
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

/* Whether the function has entry probes of its own, which every call hits at once. */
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

/* A tie-breaker: a fault handler may decode the faulting instruction, and would see the probe. */
static inline uint32_t cost_of_faults(const struct instruction *insn)
{
	return insn->probe == PROBE_STEPPED && !(insn->flags & INSN_FAULTLESS) ? COST_EMULATED : 0;
}

/* Whether a probe may be deferred past this instruction: it is quick, and stays in the function. */
static inline bool takes_no_time(const struct node *node)
{
	if (node->insn.kind == INSN_JUMP)
		return node->jump != NO_NODE;
	if (node->insn.kind == INSN_BRANCH)
		return node->jump != NO_NODE && node->next != NO_NODE;
	return node->insn.kind == INSN_PLAIN && node->next != NO_NODE;
}

/* Whether the callee's entry is to be seen at its calls in the caller. */
static inline bool is_seen_at_call(const struct planner *planner, uint32_t caller, uint32_t callee)
{
	return planned(planner, callee)->entry == ENTRY_AT_CALLERS &&
	       (planned(planner, caller)->shows_callees || planned(planner, callee)->decides);
}

/* Loads the module's functions, and allocates the plan. Without a call graph it is much quicker. */
void planner_begin(struct planner *planner, bool has_call_graph);
struct plan *planner_finish(struct planner *planner);

/* Makes a function the current one: builds its CFG, and clears the marks. */
void planner_load(struct planner *planner, uint32_t function);

/* Adds the current function's sites and return points to the plan. */
void planner_collect_marks(struct planner *planner);
bool planner_calls_libraries(const struct planner *planner, uint32_t function);
