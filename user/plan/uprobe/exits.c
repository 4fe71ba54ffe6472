#include "user/plan/uprobe/exits.h"

#include "user/plan/analysis/known_functions.h"

/* A node's `distance` is 1 more than the most instructions before the next hit; 0 if unknown. */
#define FAR UINT16_MAX

#define COST_STEPPED (5 * COST_EMULATED)

/* A probe where other paths join has useless hits; in a loop with no other probe, any number. */
#define COST_SHARED (2 * COST_EMULATED)
#define COST_LOOPING (COST_EMULATED << 12)

/* A search for a loop gives up, and assumes one, after this many instructions. */
#define LOOP_REACH 600

struct position {
	uint32_t node, steps;
	bool shared;
};

static bool always_has_frame(const struct planner *planner)
{
	const struct planned_function *function = planned(planner, planner->function);

	return function->entry == ENTRY_OWN ||
	       (function->entry == ENTRY_AT_CALLERS && (!planner->pruned || function->decides));
}

static bool brings_hit(const struct planner *planner, uint32_t index)
{
	const struct node *node = &planner->cfg.nodes.items[index];
	const struct mark *mark = &planner->marks.items[index];

	if (mark->probed && !(mark->site_flags & SITE_SHARED))
		return true;
	/* The function's own exit is seen in its caller, and the callees' with it. */
	if (node->insn.kind == INSN_RETURN)
		return always_has_frame(planner);
	if (node->insn.kind == INSN_CALL && announces_itself(planner, node->callee))
		return !planned(planner, node->callee)->reentered;
	return node->insn.kind == INSN_JUMP && announces_itself(planner, node->callee);
}

/* After the stack has grown, a frame that has ended is no longer below the stack pointer. */
static bool can_pass(const struct node *node)
{
	return takes_no_time(node) && node->insn.stack_growth <= 0 &&
	       (!(node->insn.flags & INSN_STACK_UNKNOWN) || node->insn.flags & INSN_STACK_SHRINKS);
}

static uint32_t distance(struct planner *planner, uint32_t index, uint32_t steps)
{
	const struct node *node;
	struct mark *mark;
	uint32_t next, jump;

	if (index == NO_NODE)
		return 0;
	if (brings_hit(planner, index))
		return 1;
	node = &planner->cfg.nodes.items[index];
	mark = &planner->marks.items[index];
	if (mark->distance)
		return mark->distance;
	mark->distance = FAR; /* which is also the answer if the search comes round to it */
	if (!can_pass(node) || steps > EXIT_REACH)
		return FAR;
	next = distance(planner, node->next, steps + 1);
	jump = next == FAR ? FAR : distance(planner, node->jump, steps + 1);
	if (jump < EXIT_REACH && next < EXIT_REACH)
		mark->distance = 1 + (next > jump ? next : jump);
	return mark->distance;
}

static struct position step(const struct planner *planner, struct position from, uint32_t to)
{
	return (struct position){ to, from.steps + 1,
				  from.shared || planner->cfg.nodes.items[to].predecessors != 1 };
}

static bool may_end_frame(const struct planner *planner, const struct node *node);

static bool search_loop(struct planner *planner, uint32_t index, uint32_t start, uint32_t *budget)
{
	for (; index != NO_NODE; index = planner->cfg.nodes.items[index].next) {
		const struct node *node = &planner->cfg.nodes.items[index];
		struct mark *mark = &planner->marks.items[index];

		if (mark->searched_from == start + 1)
			return index == start;
		mark->searched_from = start + 1;
		if (node->insn.kind == INSN_CALL && may_end_frame(planner, node))
			return false;
		if (!*budget || (node->insn.kind == INSN_JUMP && node->insn.flags & INSN_INDIRECT))
			return true;
		--*budget;
		if (search_loop(planner, node->jump, start, budget))
			return true;
	}
	return false;
}

/* Whether an instruction may run any number of times between two hits. */
static bool may_loop(struct planner *planner, uint32_t index)
{
	struct mark *mark = &planner->marks.items[index];
	uint32_t budget = LOOP_REACH;

	if (!mark->loop_known)
		mark->loops =
			!always_has_frame(planner) || search_loop(planner, index, index, &budget);
	mark->loop_known = true;
	return mark->loops;
}

static uint32_t cost_here(struct planner *planner, struct position at)
{
	static const uint32_t costs[] = { COST_EMULATED, COST_EMULATED + 1, COST_STEPPED };
	const struct instruction *insn = &planner->cfg.nodes.items[at.node].insn;
	uint8_t probe = insn->probe;

	if (probe == PROBE_REFUSED)
		return COST_NEVER;
	return (planner->marks.items[at.node].probed ? 0 : costs[probe] + cost_of_faults(insn)) +
	       (!at.shared		   ? 0 :
		may_loop(planner, at.node) ? COST_LOOPING :
					     COST_SHARED);
}

static bool needs_no_probe(struct planner *planner, struct position at)
{
	return !planner->plan->is_separable && distance(planner, at.node, 0) <= EXIT_REACH;
}

static uint32_t best_cost(struct planner *planner, struct position at);

static uint32_t cost_later(struct planner *planner, struct position at)
{
	const struct node *node = &planner->cfg.nodes.items[at.node];
	uint32_t next, jump;

	if (!can_pass(node) || at.steps >= ENTRY_REACH ||
	    (at.shared && node->insn.kind != INSN_PLAIN))
		return COST_NEVER;
	if (node->insn.kind != INSN_BRANCH)
		return best_cost(
			planner,
			step(planner, at, node->insn.kind == INSN_JUMP ? node->jump : node->next));
	next = best_cost(planner, step(planner, at, node->next));
	jump = next >= COST_LOOPING ? next : best_cost(planner, step(planner, at, node->jump));
	return jump >= COST_LOOPING ? COST_NEVER : (next + jump + 1) / 2;
}

static uint32_t best_cost(struct planner *planner, struct position at)
{
	uint32_t here, later;

	if (needs_no_probe(planner, at))
		return 0;
	here = cost_here(planner, at);
	later = cost_later(planner, at);
	return here < later ? here : later;
}

static uint8_t mark_probe(struct planner *planner, struct position at, uint16_t flags)
{
	struct mark *mark = &planner->marks.items[at.node];

	if (!mark->probed && at.shared)
		mark->site_flags |= SITE_SHARED;
	mark->site_flags |= flags;
	mark->probed = true;
	if (planner->plan->is_separable && planner->return_address)
		vec_push(&planner->plan->return_probes,
			 { planner->cfg.nodes.items[at.node].insn.address,
			   planner->return_address });
	return mark->site_flags & SITE_SHARED ? RETURN_COVERED | RETURN_SHARED : RETURN_COVERED;
}

/* Marks the probes that best_cost() chose. `cost` is its result, which holds until a branch. */
static uint8_t mark_paths(struct planner *planner, struct position at, uint32_t cost)
{
	const struct node *node = &planner->cfg.nodes.items[at.node];
	const uint32_t successors[] = { node->next, node->jump };
	uint8_t flags = RETURN_COVERED;

	if (needs_no_probe(planner, at))
		return flags;
	if (cost_here(planner, at) == cost)
		return mark_probe(planner, at, 0);
	for (size_t i = 0; i < ARRAY_SIZE(successors); i++) {
		struct position next;

		if (successors[i] == NO_NODE)
			continue;
		next = step(planner, at, successors[i]);
		flags |= mark_paths(planner, next,
				    node->insn.kind == INSN_BRANCH ? best_cost(planner, next) :
								     cost);
	}
	return flags;
}

static struct position start_at(const struct planner *planner, uint32_t node)
{
	return step(planner, (struct position){ 0 }, node);
}

static uint8_t cover(struct planner *planner, uint32_t node)
{
	struct position at = start_at(planner, node);
	uint32_t cost = best_cost(planner, at);

	return cost < COST_NEVER ? mark_paths(planner, at, cost) : 0;
}

/* For a landing pad or a setjmp() return: places a probe before the stack pointer moves. */
static uint8_t cover_arrival(struct planner *planner, uint32_t node, uint16_t flags)
{
	struct position at = start_at(planner, node), best = at;

	for (;;) {
		const struct node *here = &planner->cfg.nodes.items[at.node];

		if (cost_here(planner, at) < cost_here(planner, best))
			best = at;
		if (here->insn.kind != INSN_PLAIN || !can_pass(here) || here->insn.stack_growth ||
		    here->insn.flags & INSN_STACK_UNKNOWN || at.steps >= ENTRY_REACH)
			break;
		if (step(planner, at, here->next).shared && !at.shared &&
		    cost_here(planner, best) < COST_NEVER)
			break;
		at = step(planner, at, here->next);
	}
	if (best.shared && needs_no_probe(planner, start_at(planner, node)))
		return RETURN_COVERED;
	return cost_here(planner, best) < COST_NEVER ? mark_probe(planner, best, flags) : 0;
}

/* A result needs a probe of its own, before anything overwrites it. */
static uint8_t cover_result(struct planner *planner, uint32_t node, uint16_t results)
{
	struct recipe recipe = captures_result_recipe(NULL, results);
	struct position at = start_at(planner, node), best = at;

	for (;;) {
		const struct node *here = &planner->cfg.nodes.items[at.node];

		if (cost_here(planner, at) < cost_here(planner, best))
			best = at;
		if (planner->marks.items[at.node].probed || here->insn.kind != INSN_PLAIN ||
		    !can_pass(here) || here->insn.stack_growth ||
		    here->insn.flags & INSN_STACK_UNKNOWN ||
		    !captures_survive(&recipe, &here->insn) || step(planner, at, here->next).shared)
			break;
		at = step(planner, at, here->next);
	}
	if (cost_here(planner, best) >= COST_NEVER)
		return cover(planner, node);
	planner->marks.items[best.node].results |= results;
	return mark_probe(planner, best, 0);
}

static bool may_end_frame(const struct planner *planner, const struct node *node)
{
	const struct planned_function *caller = planned(planner, planner->function);

	/* Such a function has probes on its own returns. */
	if (node->callee != NO_FUNCTION && planner->plan->is_separable &&
	    planned(planner, node->callee)->open && !planned(planner, node->callee)->leaks)
		return false;
	if (node->callee != NO_FUNCTION && planned(planner, node->callee)->ends_frames)
		return planned(planner, node->callee)->entry != ENTRY_AT_CALLERS ||
		       planned(planner, node->callee)->tail_calls ||
		       planner->marks.items[node - planner->cfg.nodes.items].probed;
	if (node->callee != NO_FUNCTION && node->callee < planner->module->own_count)
		return false;
	if (node->callee != NO_FUNCTION && !selection_spans_modules(planner->selection) &&
	    !(planner->module->functions.items[node->callee].flags & FUNCTION_RESOLVED))
		return false;
	return planner->plan->covers_module || caller->probes_pointers ||
	       (caller->entry == ENTRY_OWN && caller->shows_callees);
}

static uint8_t cover_call(struct planner *planner, const struct node *node)
{
	bool known = node->callee != NO_FUNCTION;
	uint8_t flags = 0;
	const struct function *callee =
		known ? &planner->module->functions.items[node->callee] : NULL;

	if (planner->selection->estimates_returns)
		return 0;
	if (node->next != NO_NODE && results_behind(planner, node) && may_end_frame(planner, node))
		flags = cover_result(planner, node->next, results_behind(planner, node));
	if (known && node->next != NO_NODE && function_has(callee, TRAIT_RETURNS_TWICE))
		return cover_arrival(planner, node->next, SITE_LANDING);
	if (known && node->next != NO_NODE && planned(planner, node->callee)->switches_stacks)
		return cover_arrival(planner, node->next, 0);
	if (!may_end_frame(planner, node))
		return 0;
	return node->next == NO_NODE ? RETURN_COVERED : flags ?: cover(planner, node->next);
}

/* Probes that are wanted on the instruction itself, whatever precedes it. */
static void mark_special_calls(struct planner *planner)
{
	vec_each(node, &planner->cfg.nodes) {
		struct position at = { node - planner->cfg.nodes.items };

		if (node->callee == NO_FUNCTION || node->insn.probe == PROBE_REFUSED)
			continue;
		if (function_has(&planner->module->functions.items[node->callee],
				 TRAIT_BEGINS_CATCH))
			mark_probe(planner, at, SITE_LANDING);
		else if (planned(planner, node->callee)->switches_stacks &&
			 !announces_itself(planner, node->callee))
			mark_probe(planner, at, SITE_SWITCH);
	}
}

/* Where the call has a probe anyway, that marks the caller's entry, which need not be implied. */
static void settle_implied(struct planner *planner)
{
	vec_each(mark, &planner->marks) {
		if (mark->probed && mark->return_flags & RETURN_IMPLIES_ENTRY) {
			mark->return_flags &= ~RETURN_IMPLIES_ENTRY;
			mark->site_flags |= SITE_ENTRY;
		}
	}
}

void exits_mark(struct planner *planner)
{
	bool any = false;

	mark_special_calls(planner);
	settle_implied(planner);
	/* Later calls first: a probe that they need may serve the earlier ones too. */
	for (size_t i = planner->cfg.nodes.count; i--;) {
		const struct node *node = &planner->cfg.nodes.items[i];

		if (node->reachable && node->insn.kind == INSN_CALL) {
			planner->return_address = node->insn.address + node->insn.length;
			planner->marks.items[i].return_flags |= cover_call(planner, node);
			planner->return_address = 0;
			if (node->callee != NO_FUNCTION && !planner->marks.items[i].return_flags)
				planned(planner, node->callee)->exposed |=
					may_end_frame(planner, node);
			any |= planner->marks.items[i].return_flags != 0;
		}
	}
	for (size_t i = 0; i < planner->cfg.nodes.count; i++)
		if (planner->cfg.nodes.items[i].landing_pad && (any || always_has_frame(planner)))
			cover_arrival(planner, i, SITE_LANDING);
}
