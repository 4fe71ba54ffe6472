#include "user/plan/patch/patch_sites.h"

#include "arch/patching.h"
#include "user/plan/analysis/known_functions.h"
#include "user/symbols/usdt.h"

/* How many branches deep a claim may go, moving the branches that lead into its stretch. */
#define MOST_DIVERSIONS 2
#define MOST_SLACK 32

struct attempt {
	size_t moves, holes;
};

static const struct node *node_of(const struct patch_sites *patch_sites, uint32_t index)
{
	return &patch_sites->cfg->nodes.items[index];
}

static struct cell *cell_of(const struct patch_sites *patch_sites, uint32_t index)
{
	return &patch_sites->cells.items[index];
}

static uint64_t address_of(const struct patch_sites *patch_sites, uint32_t index)
{
	return node_of(patch_sites, index)->insn.address;
}

/* Whether a node's bytes follow those of the one before. */
static bool adjoins(const struct patch_sites *patch_sites, uint32_t index)
{
	return index && index < patch_sites->cells.count &&
	       address_of(patch_sites, index - 1) + node_of(patch_sites, index - 1)->insn.length ==
		       address_of(patch_sites, index);
}

/* A trap does not, since its handler may go on behind it. */
static bool stops_flow(const struct instruction *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_RETURN;
}

static bool is_fallen_into(const struct patch_sites *patch_sites, uint32_t index)
{
	return adjoins(patch_sites, index) && !stops_flow(&node_of(patch_sites, index - 1)->insn) &&
	       !cell_of(patch_sites, index - 1)->moved && !cell_of(patch_sites, index - 1)->dead;
}

bool patch_sites_is_door(const struct patch_sites *patch_sites, uint32_t index)
{
	const struct cell *cell = cell_of(patch_sites, index);

	return cell->moved &&
	       (cell->pinned || cell->short_branches || is_fallen_into(patch_sites, index));
}

static bool is_vacant(const struct patch_sites *patch_sites, uint32_t index)
{
	return cell_of(patch_sites, index)->moved || cell_of(patch_sites, index)->dead;
}

/* The bytes that a door may use, counted up to `wanted`. Sets *end to the first node past them. */
static uint64_t room_of(const struct patch_sites *patch_sites, uint32_t door, uint64_t wanted,
			uint32_t *end)
{
	uint64_t room = 0;

	for (*end = door; room < wanted; ++*end) {
		if (*end != door && (!adjoins(patch_sites, *end) || !is_vacant(patch_sites, *end) ||
				     patch_sites_is_door(patch_sites, *end)))
			break;
		room += node_of(patch_sites, *end)->insn.length + cell_of(patch_sites, *end)->slack;
	}
	vec_each(hole, &patch_sites->holes)
		if (hole->address - address_of(patch_sites, door) < room)
			room = hole->address - address_of(patch_sites, door);
	return room;
}

uint64_t patch_sites_hole_of(const struct patch_sites *patch_sites, uint32_t door)
{
	uint32_t end;

	if (room_of(patch_sites, door, LONG_JUMP, &end) < LONG_JUMP)
		vec_each(hole, &patch_sites->holes)
			if (hole->door == door)
				return hole->address;
	return 0;
}

static uint32_t door_of(const struct patch_sites *patch_sites, uint32_t index)
{
	for (; is_vacant(patch_sites, index); index--) {
		if (patch_sites_is_door(patch_sites, index))
			return index;
		if (!adjoins(patch_sites, index))
			break;
	}
	return NO_NODE;
}

static void count_branch(struct patch_sites *patch_sites, uint32_t index, int change)
{
	const struct node *node = node_of(patch_sites, index);

	if (node->jump != NO_NODE && arch_is_short(&node->insn))
		cell_of(patch_sites, node->jump)->short_branches += change;
}

static void move(struct patch_sites *patch_sites, uint32_t index)
{
	cell_of(patch_sites, index)->moved = true;
	count_branch(patch_sites, index, -1);
	vec_push(&patch_sites->moves, index);
}

static struct attempt begin_attempt(const struct patch_sites *patch_sites)
{
	return (struct attempt){ patch_sites->moves.count, patch_sites->holes.count };
}

static bool undo(struct patch_sites *patch_sites, struct attempt attempt)
{
	while (patch_sites->moves.count > attempt.moves) {
		uint32_t index = patch_sites->moves.items[--patch_sites->moves.count];

		cell_of(patch_sites, index)->moved = false;
		count_branch(patch_sites, index, 1);
	}
	patch_sites->holes.count = attempt.holes;
	return false;
}

static bool can_move(const struct patch_sites *patch_sites, uint32_t index, enum effort effort)
{
	const struct cell *cell = cell_of(patch_sites, index);

	return cell->movable && !cell->moved && !cell->redirected &&
	       (node_of(patch_sites, index)->insn.kind != INSN_CALL || cell->dropped ||
		(effort == EFFORT_ANY && !patch_sites->module->has_shadow_stack));
}

/* The first node that a short jump from `index` could reach. */
static uint32_t first_near(const struct patch_sites *patch_sites, uint32_t index)
{
	uint32_t first = index;

	while (first &&
	       address_of(patch_sites, index) - address_of(patch_sites, first - 1) <= SHORT_AHEAD)
		first--;
	return first;
}

static bool is_near(const struct patch_sites *patch_sites, uint32_t other, uint32_t index)
{
	return other < patch_sites->cells.count &&
	       address_of(patch_sites, other) <= address_of(patch_sites, index) + SHORT_AHEAD;
}

static bool widen(struct patch_sites *patch_sites, uint32_t index, uint64_t wanted,
		  enum effort effort, int diversions);

/* Moves the short branches to a node, so that they can lead to where it is moved to. */
static bool divert(struct patch_sites *patch_sites, uint32_t target, enum effort effort,
		   int diversions)
{
	struct attempt attempt = begin_attempt(patch_sites);

	if (!cell_of(patch_sites, target)->short_branches)
		return true;
	for (uint32_t i = first_near(patch_sites, target);
	     diversions && is_near(patch_sites, i, target); i++) {
		if (node_of(patch_sites, i)->jump != target ||
		    !arch_is_short(&node_of(patch_sites, i)->insn) ||
		    cell_of(patch_sites, i)->moved)
			continue;
		if (!can_move(patch_sites, i, effort))
			break;
		move(patch_sites, i);
		if (!widen(patch_sites, i, LONG_JUMP, effort, diversions - 1))
			break;
	}
	return !cell_of(patch_sites, target)->short_branches || undo(patch_sites, attempt);
}

/* Makes a node no door, or none to be, by moving what leads to it. */
static bool join(struct patch_sites *patch_sites, uint32_t index, uint32_t added,
		 enum effort effort, int diversions)
{
	if (!adjoins(patch_sites, index) || cell_of(patch_sites, index)->pinned ||
	    (added != NO_NODE && !can_move(patch_sites, added, effort)) ||
	    !divert(patch_sites, index, effort, diversions))
		return false;
	if (added != NO_NODE && !cell_of(patch_sites, added)->moved)
		move(patch_sites, added);
	return true;
}

static bool grow(struct patch_sites *patch_sites, uint32_t door, uint32_t end, enum effort effort,
		 int diversions)
{
	uint32_t ahead =
		end < patch_sites->cells.count && !cell_of(patch_sites, end)->moved ? end : NO_NODE;
	uint32_t behind = is_fallen_into(patch_sites, door) ? door - 1 : NO_NODE;
	size_t moves = patch_sites->moves.count;

	for (int allowed = 0; allowed <= diversions; allowed += diversions ?: 1)
		if ((join(patch_sites, end, ahead, effort, allowed) &&
		     patch_sites->moves.count > moves) ||
		    (join(patch_sites, door, behind, effort, allowed) &&
		     patch_sites->moves.count > moves))
			return true;
	return false;
}

static bool is_spare(const struct patch_sites *patch_sites, uint64_t address, uint32_t index)
{
	uint32_t door = door_of(patch_sites, index);

	vec_each(hole, &patch_sites->holes)
		if (address - hole->address < LONG_JUMP)
			return false;
	return door == NO_NODE || address >= address_of(patch_sites, door) + LONG_JUMP;
}

/* Takes the last five spare bytes that the door can reach. */
static bool take_hole(struct patch_sites *patch_sites, uint32_t door)
{
	uint64_t from = address_of(patch_sites, door), run_start = 0, run_end = 0, found = 0;

	for (uint32_t i = first_near(patch_sites, door); is_near(patch_sites, i, door); i++) {
		uint64_t start = address_of(patch_sites, i),
			 end = start + node_of(patch_sites, i)->insn.length;
		bool vacant = is_vacant(patch_sites, i);

		for (uint64_t at = vacant ? start : end; at < end + cell_of(patch_sites, i)->slack;
		     at++) {
			if (!is_spare(patch_sites, at, i))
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
		vec_push(&patch_sites->holes, { found, door });
	return found;
}

/* Failing a spare place, any stretch that is moved and is twice as long as a jump makes one. */
static bool find_hole(struct patch_sites *patch_sites, uint32_t door, enum effort effort)
{
	if (patch_sites_hole_of(patch_sites, door) || take_hole(patch_sites, door))
		return true;
	for (uint32_t i = first_near(patch_sites, door); is_near(patch_sites, i, door); i++) {
		struct attempt attempt = begin_attempt(patch_sites);

		if (can_move(patch_sites, i, effort)) {
			move(patch_sites, i);
			if (widen(patch_sites, i, 2 * (uint64_t)LONG_JUMP, effort, 0) &&
			    patch_sites_is_door(patch_sites, door) && take_hole(patch_sites, door))
				return true;
		}
		undo(patch_sites, attempt);
	}
	return false;
}

/* Gives the door that leads to a moved node enough room. The caller undoes a failure. */
static bool widen(struct patch_sites *patch_sites, uint32_t index, uint64_t wanted,
		  enum effort effort, int diversions)
{
	for (;;) {
		uint32_t door = door_of(patch_sites, index), end;
		uint64_t room = door == NO_NODE ? wanted : room_of(patch_sites, door, wanted, &end);

		if (room >= wanted)
			return true;
		if (!grow(patch_sites, door, end, effort, diversions))
			return effort != EFFORT_LONG_DOORS && wanted == LONG_JUMP &&
			       room >= SHORT_JUMP && find_hole(patch_sites, door, effort);
	}
}

/* An attempt's steps bear on one another, so its result is checked as a whole. */
static bool is_sound(const struct patch_sites *patch_sites, struct attempt attempt)
{
	for (size_t i = attempt.moves; i < patch_sites->moves.count; i++) {
		uint32_t door = door_of(patch_sites, patch_sites->moves.items[i]), end;
		uint64_t room =
			door == NO_NODE ? LONG_JUMP : room_of(patch_sites, door, LONG_JUMP, &end);

		if (room < LONG_JUMP &&
		    (room < SHORT_JUMP || !patch_sites_hole_of(patch_sites, door)))
			return false;
	}
	return true;
}

bool patch_sites_claim(struct patch_sites *patch_sites, uint32_t index, enum effort effort,
		       bool exclusive)
{
	const struct node *node = node_of(patch_sites, index);
	struct attempt attempt = begin_attempt(patch_sites);
	struct cell *cell = cell_of(patch_sites, index);

	if (node->insn.kind == INSN_CALL && !cell->dropped && !cell->moved && cell->movable &&
	    arch_can_redirect(&node->insn) && !(exclusive && node->predecessors != 1))
		return cell->redirected = true;
	if (!cell->moved && !can_move(patch_sites, index, effort))
		return false;
	if (!cell->moved)
		move(patch_sites, index);
	if ((!exclusive || (!node->label && divert(patch_sites, index, effort, MOST_DIVERSIONS))) &&
	    widen(patch_sites, index, LONG_JUMP, effort, MOST_DIVERSIONS) &&
	    is_sound(patch_sites, attempt))
		return true;
	return undo(patch_sites, attempt);
}

static void pin_address(struct patch_sites *patch_sites, uint64_t address)
{
	const struct node *node = vec_floor(&patch_sites->cfg->nodes, address);
	struct cell *cell =
		node ? cell_of(patch_sites, node - patch_sites->cfg->nodes.items) : NULL;

	if (!node || address - node->insn.address >= node->insn.length)
		return;
	cell->pinned = true;
	cell->movable &= address == node->insn.address;
}

static void pin_what_follows(struct patch_sites *patch_sites, uint32_t index)
{
	const struct node *node = node_of(patch_sites, index);
	const struct cell *cell = cell_of(patch_sites, index);
	bool direct = (node->insn.kind == INSN_JUMP || node->insn.kind == INSN_BRANCH) &&
		      !(node->insn.flags & INSN_INDIRECT);

	if (node->insn.kind == INSN_CALL && !cell->dropped && adjoins(patch_sites, index + 1))
		cell_of(patch_sites, index + 1)->pinned = true;
	if (direct && (!node->reachable || !cell->movable || node->jump == NO_NODE ||
		       address_of(patch_sites, node->jump) != node->insn.target))
		pin_address(patch_sites, node->insn.target);
	if (node->reachable)
		count_branch(patch_sites, index, 1);
}

static bool changes_stack(const struct instruction *insn)
{
	return insn->stack_growth || insn->flags & INSN_STACK_UNKNOWN;
}

/* Any statement may be the target of a jump that cannot be followed; a prologue's middle is not. */
static void pin_statements(struct patch_sites *patch_sites)
{
	for (uint32_t i = 1; i < patch_sites->cells.count; i++) {
		const struct instruction *insn = &node_of(patch_sites, i)->insn;

		if (node_of(patch_sites, i)->reachable &&
		    !(changes_stack(&node_of(patch_sites, i - 1)->insn) &&
		      (changes_stack(insn) || insn->kind == INSN_RETURN)))
			cell_of(patch_sites, i)->pinned = true;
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

static void find_dead(struct patch_sites *patch_sites, const range_vec *data)
{
	for (uint32_t i = 0; i < patch_sites->cells.count; i++) {
		const struct node *node = node_of(patch_sites, i);
		struct cell *cell = cell_of(patch_sites, i);

		cell->dead = !node->reachable && node->insn.flags & INSN_PADDING && !cell->pinned &&
			     adjoins(patch_sites, i) && !is_fallen_into(patch_sites, i);
		if (!adjoins(patch_sites, i + 1) &&
		    (cell->dead || (node->reachable && stops_flow(&node->insn))))
			cell->slack = measure_slack(patch_sites->module, data,
						    node->insn.address + node->insn.length);
	}
}

void patch_sites_begin(struct patch_sites *patch_sites, const struct module *module,
		       const struct call_graph *call_graph, const struct cfg *cfg)
{
	const address_vec *labels = &call_graph->labels;

	patch_sites->module = module;
	patch_sites->cfg = cfg;
	patch_sites->cells.count = patch_sites->holes.count = patch_sites->moves.count = 0;
	vec_each(node, &cfg->nodes)
		vec_push(&patch_sites->cells,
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
	for (uint32_t i = 0; i < patch_sites->cells.count; i++) {
		size_t label = adjoins(patch_sites, i) ?
				       labels->count :
				       vec_rank(labels, address_of(patch_sites, i) - 1);
		uint32_t last = i;

		pin_what_follows(patch_sites, i);
		cell_of(patch_sites, i)->pinned |= !adjoins(patch_sites, i) || i == cfg->entry;
		while (label < labels->count && adjoins(patch_sites, last + 1))
			last++;
		for (;
		     label < labels->count && labels->items[label] <= address_of(patch_sites, last);
		     label++)
			if (vec_find(&cfg->nodes, labels->items[label]))
				pin_address(patch_sites, labels->items[label]);
	}
	if (cfg->computes_jumps)
		pin_statements(patch_sites);
	find_dead(patch_sites, &call_graph->data);
}

void patch_sites_free(struct patch_sites *patch_sites)
{
	vec_free(&patch_sites->cells);
	vec_free(&patch_sites->holes);
	vec_free(&patch_sites->moves);
}
