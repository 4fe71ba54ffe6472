#include "user/plan/patch/patch_sites.h"

#include <sys/param.h>

#include "arch/patching.h"
#include "user/plan/analysis/known_functions.h"
#include "user/plan/patch/patches.h"
#include "user/symbols/usdt.h"

/* How deep the moving of short branches into a moved stretch may recurse. */
#define MOST_DIVERSIONS 2
#define MOST_SLACK 32

struct attempt {
	size_t moves, islands;
};

static const struct node *node_of(const struct patch_sites *sites, uint32_t index)
{
	return &sites->cfg->nodes.items[index];
}

static struct node_state *state_of(const struct patch_sites *sites, uint32_t index)
{
	return &sites->states.items[index];
}

static uint64_t address_of(const struct patch_sites *sites, uint32_t index)
{
	return node_of(sites, index)->insn.address;
}

/* Whether one patch may depend on the bytes at both addresses. */
static bool may_span(const struct patch_sites *sites, uint64_t one, uint64_t other)
{
	return !sites->running || one / PATCH_PAGE == other / PATCH_PAGE;
}

static bool lies_in_one_page(const struct patch_sites *sites, const struct instruction *insn)
{
	return may_span(sites, insn->address, insn->address + insn->length - 1);
}

/* Whether a node's bytes follow those of the one before. */
static bool adjoins(const struct patch_sites *sites, uint32_t index)
{
	return index && index < sites->states.count &&
	       address_of(sites, index - 1) + node_of(sites, index - 1)->insn.length ==
		       address_of(sites, index);
}

/* Whether control never falls through. It may after a trap, whose handler can resume there. */
static bool stops_flow(const struct instruction *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_RETURN;
}

static bool is_fallen_into(const struct patch_sites *sites, uint32_t index)
{
	return adjoins(sites, index) && !stops_flow(&node_of(sites, index - 1)->insn) &&
	       !state_of(sites, index - 1)->moved && !state_of(sites, index - 1)->dead;
}

bool patch_sites_needs_jump(const struct patch_sites *sites, uint32_t index)
{
	const struct node_state *state = state_of(sites, index);

	return state->moved &&
	       (state->pinned || state->short_branches || is_fallen_into(sites, index));
}

static bool is_vacant(const struct patch_sites *sites, uint32_t index)
{
	return state_of(sites, index)->moved || state_of(sites, index)->dead;
}

/* The bytes that a head's jump may use, up to `wanted`. Sets *end to the first node past them. */
static uint64_t room_of(const struct patch_sites *sites, uint32_t head, uint64_t wanted,
			uint32_t *end)
{
	uint64_t room = 0;

	for (*end = head; room < wanted; ++*end) {
		if (*end != head && (!adjoins(sites, *end) || !is_vacant(sites, *end) ||
				     patch_sites_needs_jump(sites, *end)))
			break;
		room += node_of(sites, *end)->insn.length + state_of(sites, *end)->slack;
	}
	if (sites->running)
		room = MIN(room, PATCH_PAGE - address_of(sites, head) % PATCH_PAGE);
	vec_each(island, &sites->islands)
		if (island->address - address_of(sites, head) < room)
			room = island->address - address_of(sites, head);
	return room;
}

uint64_t patch_sites_island_of(const struct patch_sites *sites, uint32_t head)
{
	uint32_t end;

	if (room_of(sites, head, LONG_JUMP, &end) < LONG_JUMP)
		vec_each(island, &sites->islands)
			if (island->head == head)
				return island->address;
	return 0;
}

static uint32_t head_of(const struct patch_sites *sites, uint32_t index)
{
	for (; is_vacant(sites, index); index--) {
		if (patch_sites_needs_jump(sites, index))
			return index;
		if (!adjoins(sites, index))
			break;
	}
	return NO_NODE;
}

static void count_branch(struct patch_sites *sites, uint32_t index, int change)
{
	const struct node *node = node_of(sites, index);

	if (node->jump != NO_NODE && arch_is_short(&node->insn))
		state_of(sites, node->jump)->short_branches += change;
}

static void move(struct patch_sites *sites, uint32_t index)
{
	state_of(sites, index)->moved = true;
	count_branch(sites, index, -1);
	vec_push(&sites->moves, index);
}

static struct attempt begin_attempt(const struct patch_sites *sites)
{
	return (struct attempt){ sites->moves.count, sites->islands.count };
}

static bool undo(struct patch_sites *sites, struct attempt attempt)
{
	while (sites->moves.count > attempt.moves) {
		uint32_t index = sites->moves.items[--sites->moves.count];

		state_of(sites, index)->moved = false;
		count_branch(sites, index, 1);
	}
	sites->islands.count = attempt.islands;
	return false;
}

static bool can_move(const struct patch_sites *sites, uint32_t index, enum effort effort)
{
	const struct node_state *state = state_of(sites, index);

	return state->movable && !state->moved && !state->redirected &&
	       (node_of(sites, index)->insn.kind != INSN_CALL || state->dropped ||
		(effort == EFFORT_ANY && !sites->module->has_shadow_stack));
}

/* The first node that a short jump from `index` could reach. */
static uint32_t first_near(const struct patch_sites *sites, uint32_t index)
{
	uint32_t first = index;

	while (first && address_of(sites, index) - address_of(sites, first - 1) <= SHORT_AHEAD)
		first--;
	return first;
}

static bool is_near(const struct patch_sites *sites, uint32_t other, uint32_t index)
{
	return other < sites->states.count &&
	       address_of(sites, other) <= address_of(sites, index) + SHORT_AHEAD;
}

static bool widen(struct patch_sites *sites, uint32_t index, uint64_t wanted, enum effort effort,
		  int diversions);

/* Moves the short branches to a node, so that they can lead to where it is moved to. */
static bool divert(struct patch_sites *sites, uint32_t target, enum effort effort, int diversions)
{
	struct attempt attempt = begin_attempt(sites);

	if (!state_of(sites, target)->short_branches)
		return true;
	for (uint32_t i = first_near(sites, target); diversions && is_near(sites, i, target); i++) {
		if (node_of(sites, i)->jump != target || !arch_is_short(&node_of(sites, i)->insn) ||
		    state_of(sites, i)->moved)
			continue;
		if (!can_move(sites, i, effort))
			break;
		move(sites, i);
		if (!widen(sites, i, LONG_JUMP, effort, diversions - 1))
			break;
	}
	return !state_of(sites, target)->short_branches || undo(sites, attempt);
}

/* Merges the moved stretches on both sides of a node, so that it needs no jump of its own. */
static bool join(struct patch_sites *sites, uint32_t index, uint32_t added, enum effort effort,
		 int diversions)
{
	if (!adjoins(sites, index) || state_of(sites, index)->pinned ||
	    (added != NO_NODE && !can_move(sites, added, effort)) ||
	    !divert(sites, index, effort, diversions))
		return false;
	if (added != NO_NODE && !state_of(sites, added)->moved)
		move(sites, added);
	return true;
}

static bool grow(struct patch_sites *sites, uint32_t head, uint32_t end, enum effort effort,
		 int diversions)
{
	uint32_t ahead = end < sites->states.count && !state_of(sites, end)->moved ? end : NO_NODE;
	uint32_t behind = is_fallen_into(sites, head) ? head - 1 : NO_NODE;
	size_t moves = sites->moves.count;

	for (int allowed = 0; allowed <= diversions; allowed += diversions ?: 1)
		if ((join(sites, end, ahead, effort, allowed) && sites->moves.count > moves) ||
		    (join(sites, head, behind, effort, allowed) && sites->moves.count > moves))
			return true;
	return false;
}

static bool is_spare(const struct patch_sites *sites, uint64_t address, uint32_t index)
{
	uint32_t head = head_of(sites, index);

	vec_each(island, &sites->islands)
		if (address - island->address < LONG_JUMP)
			return false;
	return head == NO_NODE || address >= address_of(sites, head) + LONG_JUMP;
}

/* Takes the last five spare bytes within a short jump of the head as its island. */
static bool take_island(struct patch_sites *sites, uint32_t head)
{
	uint64_t from = address_of(sites, head), run_start = 0, run_end = 0, found = 0;

	for (uint32_t i = first_near(sites, head); is_near(sites, i, head); i++) {
		uint64_t start = address_of(sites, i), end = start + node_of(sites, i)->insn.length;
		bool vacant = is_vacant(sites, i);

		for (uint64_t at = vacant ? start : end; at < end + state_of(sites, i)->slack;
		     at++) {
			if (!may_span(sites, at, from) || !may_span(sites, start, from) ||
			    !is_spare(sites, at, i))
				continue;
			run_start = at == run_end ? run_start : at;
			run_end = at + 1;
			if (run_end - run_start >= LONG_JUMP &&
			    run_end - LONG_JUMP + SHORT_BACK >= from &&
			    run_end - LONG_JUMP <= from + SHORT_AHEAD)
				found = run_end - LONG_JUMP;
		}
	}
	if (found)
		vec_push(&sites->islands, { found, head });
	return found;
}

/* Without spare bytes, makes some by moving a nearby stretch that is two jumps long. */
static bool find_island(struct patch_sites *sites, uint32_t head, enum effort effort)
{
	if (patch_sites_island_of(sites, head) || take_island(sites, head))
		return true;
	for (uint32_t i = first_near(sites, head); is_near(sites, i, head); i++) {
		struct attempt attempt = begin_attempt(sites);

		if (can_move(sites, i, effort)) {
			move(sites, i);
			if (widen(sites, i, 2 * (uint64_t)LONG_JUMP, effort, 0) &&
			    patch_sites_needs_jump(sites, head) && take_island(sites, head))
				return true;
		}
		undo(sites, attempt);
	}
	return false;
}

/* Moves neighbours until the head of a node's stretch has room. The caller undoes a failure. */
static bool widen(struct patch_sites *sites, uint32_t index, uint64_t wanted, enum effort effort,
		  int diversions)
{
	for (;;) {
		uint32_t head = head_of(sites, index), end;
		uint64_t room = head == NO_NODE ? wanted : room_of(sites, head, wanted, &end);

		if (room >= wanted)
			return true;
		if (!grow(sites, head, end, effort, diversions))
			return effort != EFFORT_LONG_JUMPS && wanted == LONG_JUMP &&
			       room >= SHORT_JUMP && find_island(sites, head, effort);
	}
}

/* A later move can take room from an earlier one, so an attempt is checked again as a whole. */
static bool is_sound(const struct patch_sites *sites, struct attempt attempt)
{
	for (size_t i = attempt.moves; i < sites->moves.count; i++) {
		uint32_t head = head_of(sites, sites->moves.items[i]), end;
		uint64_t room = head == NO_NODE ? LONG_JUMP : room_of(sites, head, LONG_JUMP, &end);

		if (room < LONG_JUMP && (room < SHORT_JUMP || !patch_sites_island_of(sites, head)))
			return false;
	}
	return true;
}

bool patch_sites_claim(struct patch_sites *sites, uint32_t index, enum effort effort,
		       bool exclusive)
{
	const struct node *node = node_of(sites, index);
	struct attempt attempt = begin_attempt(sites);
	struct node_state *state = state_of(sites, index);

	if (node->insn.kind == INSN_CALL && !state->dropped && !state->moved && state->movable &&
	    arch_can_redirect(&node->insn) && lies_in_one_page(sites, &node->insn) &&
	    !(exclusive && node->predecessors != 1))
		return state->redirected = true;
	if (!state->moved && !can_move(sites, index, effort))
		return false;
	if (!state->moved)
		move(sites, index);
	if ((!exclusive || (!node->label && divert(sites, index, effort, MOST_DIVERSIONS))) &&
	    widen(sites, index, LONG_JUMP, effort, MOST_DIVERSIONS) && is_sound(sites, attempt))
		return true;
	return undo(sites, attempt);
}

static void pin_address(struct patch_sites *sites, uint64_t address)
{
	const struct node *node = vec_floor(&sites->cfg->nodes, address);
	struct node_state *state = node ? state_of(sites, node - sites->cfg->nodes.items) : NULL;

	if (!node || address - node->insn.address >= node->insn.length)
		return;
	state->pinned = true;
	state->movable &= address == node->insn.address;
}

static void pin_what_follows(struct patch_sites *sites, uint32_t index)
{
	const struct node *node = node_of(sites, index);
	const struct node_state *state = state_of(sites, index);
	bool direct = (node->insn.kind == INSN_JUMP || node->insn.kind == INSN_BRANCH) &&
		      !(node->insn.flags & INSN_INDIRECT);

	if (node->insn.kind == INSN_CALL && !state->dropped && adjoins(sites, index + 1))
		state_of(sites, index + 1)->pinned = true;
	if (direct && (!node->reachable || !state->movable || node->jump == NO_NODE ||
		       address_of(sites, node->jump) != node->insn.target ||
		       !may_span(sites, node->insn.address, node->insn.target)))
		pin_address(sites, node->insn.target);
	if (node->reachable)
		count_branch(sites, index, 1);
}

static bool changes_stack(const struct instruction *insn)
{
	return insn->stack_growth || insn->flags & INSN_STACK_UNKNOWN;
}

/* With computed jumps, any instruction may be a target, except inside a prologue or epilogue. */
static void pin_statements(struct patch_sites *sites)
{
	for (uint32_t i = 1; i < sites->states.count; i++) {
		const struct instruction *insn = &node_of(sites, i)->insn;

		if (node_of(sites, i)->reachable &&
		    !(changes_stack(&node_of(sites, i - 1)->insn) &&
		      (changes_stack(insn) || insn->kind == INSN_RETURN)))
			state_of(sites, i)->pinned = true;
	}
}

static uint8_t measure_slack(const struct module *module, const range_vec *data, uint64_t address)
{
	struct instruction insn;
	uint8_t slack = 0;

	for (; slack < MOST_SLACK; slack += insn.length) {
		decode_instruction(module, address + slack, &insn);
		if (!(insn.flags & INSN_PADDING) || ranges_touch(data, insn.address, insn.length) ||
		    module_function_at(module, address + slack) != NO_FUNCTION ||
		    module_function_at(module, address + slack + insn.length - 1) != NO_FUNCTION)
			break;
	}
	return slack;
}

static void find_dead(struct patch_sites *sites, const range_vec *data)
{
	for (uint32_t i = 0; i < sites->states.count; i++) {
		const struct node *node = node_of(sites, i);
		struct node_state *state = state_of(sites, i);

		state->dead = !node->reachable && node->insn.flags & INSN_PADDING &&
			      !state->pinned && adjoins(sites, i) && !is_fallen_into(sites, i);
		if (!adjoins(sites, i + 1) &&
		    (state->dead || (node->reachable && stops_flow(&node->insn))))
			state->slack = measure_slack(sites->module, data,
						     node->insn.address + node->insn.length);
	}
}

/* A thread may be inside a call of the compiler's own hook, so that stays too. */
static void heed_running_code(struct patch_sites *sites)
{
	for (uint32_t i = 0; i < sites->states.count; i++) {
		const struct instruction *insn = &node_of(sites, i)->insn;
		struct node_state *state = state_of(sites, i);

		state->dropped = false;
		state->movable &= lies_in_one_page(sites, insn) ||
				  (insn->kind != INSN_JUMP && insn->kind != INSN_BRANCH);
		state->pinned |= vec_find(&sites->running->exits, insn->address) ||
				 (i && !may_span(sites, address_of(sites, i - 1), insn->address));
	}
}

void patch_sites_begin(struct patch_sites *sites, const struct module *module,
		       const struct call_graph *call_graph, const struct cfg *cfg)
{
	const address_vec *labels = &call_graph->labels;

	sites->module = module;
	sites->cfg = cfg;
	sites->states.count = sites->islands.count = sites->moves.count = 0;
	vec_each(node, &cfg->nodes)
		vec_push(&sites->states,
			 { .pinned = node->label || node->landing_pad,
			   .movable =
				   node->reachable &&
				   !usdt_has_site(module, node->insn.address, node->insn.length) &&
				   arch_can_move(module_code(module, node->insn.address).at,
						 &node->insn),
			   .dropped = node->insn.kind == INSN_CALL && !node->untouchable &&
				      node->callee != NO_FUNCTION &&
				      function_is_profiling_hook(
					      &module->functions.items[node->callee]) });
	if (sites->running)
		heed_running_code(sites);
	for (uint32_t i = 0; i < sites->states.count; i++) {
		size_t label = adjoins(sites, i) ? labels->count :
						   vec_rank(labels, address_of(sites, i) - 1);
		uint32_t last = i;

		pin_what_follows(sites, i);
		state_of(sites, i)->pinned |= !adjoins(sites, i) || i == cfg->entry;
		while (label < labels->count && adjoins(sites, last + 1))
			last++;
		for (; label < labels->count && labels->items[label] <= address_of(sites, last);
		     label++)
			if (vec_find(&cfg->nodes, labels->items[label]))
				pin_address(sites, labels->items[label]);
	}
	if (cfg->computes_jumps)
		pin_statements(sites);
	find_dead(sites, &call_graph->data);
}

void patch_sites_free(struct patch_sites *sites)
{
	vec_free(&sites->states);
	vec_free(&sites->islands);
	vec_free(&sites->moves);
}
