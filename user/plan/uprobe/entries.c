#include "user/plan/uprobe/entries.h"

#include "bpf/abi.h"

/* So high that a cut has a stepped instruction only if it must. */
#define COST_STEPPED (COST_EMULATED << 12)

struct position {
	uint32_t node, steps;
	int64_t depth; /* bytes pushed since the entry */
};

static bool implies_entry(const struct planner *planner, const struct node *node)
{
	const struct planned_function *function = planned(planner, planner->function);

	/* Only the probed function's own return address can be checked while the task is held. */
	return !HAS_LINK_REGISTER && node->insn.kind == INSN_CALL &&
	       node->insn.probe == PROBE_EMULATED && !planner->plan->is_separable &&
	       !function->open && !function->arguments && !function->counters &&
	       announces_itself(planner, node->callee) &&
	       !planned(planner, node->callee)->reentered;
}

static uint32_t cost_here(const struct planner *planner, uint32_t index)
{
	static const uint32_t costs[] = { COST_EMULATED, COST_EMULATED + 1, COST_STEPPED,
					  COST_NEVER };
	const struct node *node = &planner->cfg.nodes.items[index];

	if (planner->marks.items[index].probed || implies_entry(planner, node))
		return 0;
	return costs[node->insn.probe] + cost_of_faults(&node->insn);
}

static struct position step(const struct node *node, struct position from, uint32_t to)
{
	return (struct position){ to, from.steps + 1, from.depth + node->insn.stack_growth };
}

static uint32_t best_cost(const struct planner *planner, struct position at);

static uint32_t cost_later(const struct planner *planner, struct position at)
{
	const struct node *node = &planner->cfg.nodes.items[at.node];
	uint32_t next, jump;

	if (!takes_no_time(node) || !keeps_arguments(planner, node) ||
	    node->insn.flags & INSN_STACK_UNKNOWN || node->insn.written & LINK_REGISTER_BIT ||
	    at.steps >= ENTRY_REACH || planner->marks.items[at.node].probed)
		return COST_NEVER;
	if (node->insn.kind != INSN_BRANCH)
		return best_cost(
			planner,
			step(node, at, node->insn.kind == INSN_JUMP ? node->jump : node->next));
	next = best_cost(planner, step(node, at, node->next));
	jump = next == COST_NEVER ? next : best_cost(planner, step(node, at, node->jump));
	return jump == COST_NEVER ? COST_NEVER : (next + jump + 1) / 2;
}

static uint32_t best_cost(const struct planner *planner, struct position at)
{
	const struct node *node = &planner->cfg.nodes.items[at.node];
	uint32_t here, later;

	if (node->predecessors != 1 || at.depth < 0 || (node->at_call_level && !at.depth) ||
	    at.depth % RETURN_SLOT || at.depth / RETURN_SLOT > UINT16_MAX)
		return COST_NEVER;
	here = cost_here(planner, at.node);
	later = here ? cost_later(planner, at) : COST_NEVER;
	return here < later ? here : later;
}

uint32_t entries_cost(struct planner *planner)
{
	return best_cost(planner, (struct position){ planner->cfg.entry });
}

static void mark_cut(struct planner *planner, struct position at)
{
	const struct node *node = &planner->cfg.nodes.items[at.node];
	struct mark *mark = &planner->marks.items[at.node];

	if (cost_later(planner, at) < cost_here(planner, at.node)) {
		if (node->next != NO_NODE)
			mark_cut(planner, step(node, at, node->next));
		if (node->jump != NO_NODE)
			mark_cut(planner, step(node, at, node->jump));
		return;
	}
	mark->depth = at.depth / RETURN_SLOT - node->at_call_level;
	if (!mark->probed && implies_entry(planner, node)) {
		mark->return_flags |= RETURN_IMPLIES_ENTRY;
	} else {
		mark->probed = true;
		mark->site_flags |= SITE_ENTRY;
	}
}

uint32_t entries_first(const struct planner *planner)
{
	const struct node *nodes = planner->cfg.nodes.items, *node = &nodes[planner->cfg.entry];

	while (node->insn.probe == PROBE_REFUSED && node->insn.kind == INSN_PLAIN &&
	       node->insn.flags & INSN_PADDING && node->predecessors == 1 && node->next != NO_NODE)
		node = &nodes[node->next];
	return node - nodes;
}

void entries_mark(struct planner *planner)
{
	uint32_t index = entries_first(planner);
	struct mark *first = &planner->marks.items[index];

	if (entries_cost(planner) < COST_NEVER) {
		mark_cut(planner, (struct position){ planner->cfg.entry });
		return;
	}
	if (planner->cfg.nodes.items[index].predecessors != 1)
		first->site_flags |= SITE_LOOPS | (first->probed ? 0 : SITE_SHARED);
	first->site_flags |= SITE_ENTRY;
	first->probed = true;
}

struct implication {
	uint64_t callee;
	struct return_point *point;
};

struct linker {
	struct plan *plan;
	VEC(struct implication) implications; /* by callee */
	uint8_t *words; /* for each function; 0 until it is known */
};

#define BEING_SIZED UINT8_MAX

/* For an implied entry that lies too deep in the stack: probes the call instead. */
static void withdraw(struct plan *plan, struct return_point *point)
{
	point->flags &= ~RETURN_IMPLIES_ENTRY;
	vec_push(&plan->sites,
		 { point->address - point->call_length, point->caller, NO_FUNCTION, SITE_ENTRY,
		   point->depth, .probe = PROBE_EMULATED, .length = point->call_length });
}

/* How many words, from a function's return address up, hold those of all its implied callers. */
static unsigned words_for(struct linker *linker, uint32_t function, unsigned nesting)
{
	unsigned most = 1;

	if (linker->words[function] || nesting > 4 * MAX_HIT_WORDS)
		return linker->words[function] ?: BEING_SIZED;
	linker->words[function] = BEING_SIZED;
	for (size_t i = vec_rank(&linker->implications, function);
	     i && linker->implications.items[i - 1].callee == function; i--) {
		struct return_point *point = linker->implications.items[i - 1].point;
		unsigned words = 1 + point->depth + words_for(linker, point->caller, nesting + 1);

		if (words > MAX_HIT_WORDS)
			withdraw(linker->plan, point);
		else if (words > most)
			most = words;
	}
	return linker->words[function] = most;
}

void entries_link_implied(struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct linker linker = { plan,
				 .words = allocate_array(uint8_t, plan->module->functions.count) };

	vec_each(point, &plan->returns)
		if (point->flags & RETURN_IMPLIES_ENTRY)
			vec_push(&linker.implications, { point->callee, point });
	vec_sort_by_key(&linker.implications);
	for (uint32_t i = 0; i < plan->module->functions.count; i++)
		words_for(&linker, i, 0);
	vec_each(site, &plan->sites)
		if (site->flags & SITE_ENTRY)
			site->words = linker.words[site->function];
	vec_free(&linker.implications);
	free(linker.words);
}

static bool search_entry(const struct plan *plan, uint64_t at, uint64_t wanted, unsigned steps,
			 uint32_t *depth)
{
	for (uint32_t pushed = *depth; steps <= ENTRY_REACH; steps++) {
		const struct site *site = plan_site_at(plan, at);
		struct instruction insn;

		*depth = pushed;
		if (site && site->flags & SITE_LOOPS)
			break;
		if (at == wanted)
			return true;
		decode_instruction(plan->module, at, &insn);
		if ((site && site->flags & SITE_ENTRY) || insn.flags & INSN_INDIRECT)
			break;
		if (insn.kind == INSN_BRANCH &&
		    search_entry(plan, insn.target, wanted, steps + 1, depth))
			return true;
		if (insn.kind != INSN_PLAIN && insn.kind != INSN_BRANCH && insn.kind != INSN_JUMP)
			break;
		pushed += insn.stack_growth;
		at = insn.kind == INSN_JUMP ? insn.target : at + insn.length;
	}
	return false;
}

bool plan_before_entry(const struct plan *plan, uint32_t function, uint64_t address,
		       uint32_t *depth)
{
	uint64_t start = plan->module->functions.items[function].address;

	*depth = 0;
	if (plan->functions[function].entry != ENTRY_OWN ||
	    plan->functions[function].splits_stack || !search_entry(plan, start, address, 0, depth))
		return false;
	*depth /= RETURN_SLOT;
	return true;
}
