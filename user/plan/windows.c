#include "user/plan/windows.h"

#include "arch/patching.h"
#include "user/plan/names.h"
#include "user/symbols/usdt.h"

/* How many branches deep a claim may go, moving the branches that lead into its stretch. */
#define MOST_DIVERSIONS 2
#define MOST_SLACK 32

struct attempt {
	size_t moves, holes;
};

static const struct node *node_of(const struct windows *windows, uint32_t index)
{
	return &windows->flow->nodes.items[index];
}

static struct cell *cell_of(const struct windows *windows, uint32_t index)
{
	return &windows->cells.items[index];
}

static uint64_t address_of(const struct windows *windows, uint32_t index)
{
	return node_of(windows, index)->insn.address;
}

/* Whether a node's bytes follow those of the one before. */
static bool adjoins(const struct windows *windows, uint32_t index)
{
	return index && index < windows->cells.count &&
	       address_of(windows, index - 1) + node_of(windows, index - 1)->insn.length ==
		       address_of(windows, index);
}

/* A trap does not, since its handler may go on behind it. */
static bool stops_flow(const struct instruction *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_RETURN;
}

static bool is_fallen_into(const struct windows *windows, uint32_t index)
{
	return adjoins(windows, index) && !stops_flow(&node_of(windows, index - 1)->insn) &&
	       !cell_of(windows, index - 1)->moved && !cell_of(windows, index - 1)->dead;
}

bool windows_is_door(const struct windows *windows, uint32_t index)
{
	const struct cell *cell = cell_of(windows, index);

	return cell->moved &&
	       (cell->pinned || cell->short_branches || is_fallen_into(windows, index));
}

static bool is_vacant(const struct windows *windows, uint32_t index)
{
	return cell_of(windows, index)->moved || cell_of(windows, index)->dead;
}

/* The bytes that a door may use, counted up to `wanted`. Sets *end to the first node past them. */
static uint64_t room_of(const struct windows *windows, uint32_t door, uint64_t wanted,
			uint32_t *end)
{
	uint64_t room = 0;

	for (*end = door; room < wanted; ++*end) {
		if (*end != door && (!adjoins(windows, *end) || !is_vacant(windows, *end) ||
				     windows_is_door(windows, *end)))
			break;
		room += node_of(windows, *end)->insn.length + cell_of(windows, *end)->slack;
	}
	vec_each(hole, &windows->holes)
		if (hole->address - address_of(windows, door) < room)
			room = hole->address - address_of(windows, door);
	return room;
}

uint64_t windows_hole_of(const struct windows *windows, uint32_t door)
{
	uint32_t end;

	if (room_of(windows, door, LONG_JUMP, &end) < LONG_JUMP)
		vec_each(hole, &windows->holes)
			if (hole->door == door)
				return hole->address;
	return 0;
}

static uint32_t door_of(const struct windows *windows, uint32_t index)
{
	for (; is_vacant(windows, index); index--) {
		if (windows_is_door(windows, index))
			return index;
		if (!adjoins(windows, index))
			break;
	}
	return NO_NODE;
}

static void count_branch(struct windows *windows, uint32_t index, int change)
{
	const struct node *node = node_of(windows, index);

	if (node->jump != NO_NODE && arch_is_short(&node->insn))
		cell_of(windows, node->jump)->short_branches += change;
}

static void move(struct windows *windows, uint32_t index)
{
	cell_of(windows, index)->moved = true;
	count_branch(windows, index, -1);
	vec_push(&windows->moves, index);
}

static struct attempt begin_attempt(const struct windows *windows)
{
	return (struct attempt){ windows->moves.count, windows->holes.count };
}

static bool undo(struct windows *windows, struct attempt attempt)
{
	while (windows->moves.count > attempt.moves) {
		uint32_t index = windows->moves.items[--windows->moves.count];

		cell_of(windows, index)->moved = false;
		count_branch(windows, index, 1);
	}
	windows->holes.count = attempt.holes;
	return false;
}

static bool can_move(const struct windows *windows, uint32_t index, enum effort effort)
{
	const struct cell *cell = cell_of(windows, index);

	return cell->movable && !cell->moved && !cell->redirected &&
	       (node_of(windows, index)->insn.kind != INSN_CALL || cell->dropped ||
		(effort == EFFORT_ANY && !windows->module->has_shadow_stack));
}

/* The first node that a short jump from `index` could reach. */
static uint32_t first_near(const struct windows *windows, uint32_t index)
{
	uint32_t first = index;

	while (first && address_of(windows, index) - address_of(windows, first - 1) <= SHORT_AHEAD)
		first--;
	return first;
}

static bool is_near(const struct windows *windows, uint32_t other, uint32_t index)
{
	return other < windows->cells.count &&
	       address_of(windows, other) <= address_of(windows, index) + SHORT_AHEAD;
}

static bool widen(struct windows *windows, uint32_t index, uint64_t wanted, enum effort effort,
		  int diversions);

/* Moves the short branches to a node, so that they can lead to where it is moved to. */
static bool divert(struct windows *windows, uint32_t target, enum effort effort, int diversions)
{
	struct attempt attempt = begin_attempt(windows);

	if (!cell_of(windows, target)->short_branches)
		return true;
	for (uint32_t i = first_near(windows, target); diversions && is_near(windows, i, target);
	     i++) {
		if (node_of(windows, i)->jump != target ||
		    !arch_is_short(&node_of(windows, i)->insn) || cell_of(windows, i)->moved)
			continue;
		if (!can_move(windows, i, effort))
			break;
		move(windows, i);
		if (!widen(windows, i, LONG_JUMP, effort, diversions - 1))
			break;
	}
	return !cell_of(windows, target)->short_branches || undo(windows, attempt);
}

/* Makes a node no door, or none to be, by moving what leads to it. */
static bool join(struct windows *windows, uint32_t index, uint32_t added, enum effort effort,
		 int diversions)
{
	if (!adjoins(windows, index) || cell_of(windows, index)->pinned ||
	    (added != NO_NODE && !can_move(windows, added, effort)) ||
	    !divert(windows, index, effort, diversions))
		return false;
	if (added != NO_NODE && !cell_of(windows, added)->moved)
		move(windows, added);
	return true;
}

static bool grow(struct windows *windows, uint32_t door, uint32_t end, enum effort effort,
		 int diversions)
{
	uint32_t ahead =
		end < windows->cells.count && !cell_of(windows, end)->moved ? end : NO_NODE;
	uint32_t behind = is_fallen_into(windows, door) ? door - 1 : NO_NODE;
	size_t moves = windows->moves.count;

	for (int allowed = 0; allowed <= diversions; allowed += diversions ?: 1)
		if ((join(windows, end, ahead, effort, allowed) && windows->moves.count > moves) ||
		    (join(windows, door, behind, effort, allowed) && windows->moves.count > moves))
			return true;
	return false;
}

static bool is_spare(const struct windows *windows, uint64_t address, uint32_t index)
{
	uint32_t door = door_of(windows, index);

	vec_each(hole, &windows->holes)
		if (address - hole->address < LONG_JUMP)
			return false;
	return door == NO_NODE || address >= address_of(windows, door) + LONG_JUMP;
}

/* Takes the last five spare bytes that the door can reach. */
static bool take_hole(struct windows *windows, uint32_t door)
{
	uint64_t from = address_of(windows, door), run_start = 0, run_end = 0, found = 0;

	for (uint32_t i = first_near(windows, door); is_near(windows, i, door); i++) {
		uint64_t start = address_of(windows, i),
			 end = start + node_of(windows, i)->insn.length;
		bool vacant = is_vacant(windows, i);

		for (uint64_t at = vacant ? start : end; at < end + cell_of(windows, i)->slack;
		     at++) {
			if (!is_spare(windows, at, i))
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
		vec_push(&windows->holes, { found, door });
	return found;
}

/* Failing a spare place, any stretch that is moved and is twice as long as a jump makes one. */
static bool find_hole(struct windows *windows, uint32_t door, enum effort effort)
{
	if (windows_hole_of(windows, door) || take_hole(windows, door))
		return true;
	for (uint32_t i = first_near(windows, door); is_near(windows, i, door); i++) {
		struct attempt attempt = begin_attempt(windows);

		if (can_move(windows, i, effort)) {
			move(windows, i);
			if (widen(windows, i, 2 * (uint64_t)LONG_JUMP, effort, 0) &&
			    windows_is_door(windows, door) && take_hole(windows, door))
				return true;
		}
		undo(windows, attempt);
	}
	return false;
}

/* Gives the door that leads to a moved node enough room. The caller undoes a failure. */
static bool widen(struct windows *windows, uint32_t index, uint64_t wanted, enum effort effort,
		  int diversions)
{
	for (;;) {
		uint32_t door = door_of(windows, index), end;
		uint64_t room = door == NO_NODE ? wanted : room_of(windows, door, wanted, &end);

		if (room >= wanted)
			return true;
		if (!grow(windows, door, end, effort, diversions))
			return effort != EFFORT_LONG_DOORS && wanted == LONG_JUMP &&
			       room >= SHORT_JUMP && find_hole(windows, door, effort);
	}
}

/* An attempt's steps bear on one another, so its result is checked as a whole. */
static bool is_sound(const struct windows *windows, struct attempt attempt)
{
	for (size_t i = attempt.moves; i < windows->moves.count; i++) {
		uint32_t door = door_of(windows, windows->moves.items[i]), end;
		uint64_t room =
			door == NO_NODE ? LONG_JUMP : room_of(windows, door, LONG_JUMP, &end);

		if (room < LONG_JUMP && (room < SHORT_JUMP || !windows_hole_of(windows, door)))
			return false;
	}
	return true;
}

bool windows_claim(struct windows *windows, uint32_t index, enum effort effort, bool exclusive)
{
	const struct node *node = node_of(windows, index);
	struct attempt attempt = begin_attempt(windows);
	struct cell *cell = cell_of(windows, index);

	if (node->insn.kind == INSN_CALL && !cell->dropped && !cell->moved && cell->movable &&
	    arch_can_redirect(&node->insn) && !(exclusive && node->predecessors != 1))
		return cell->redirected = true;
	if (!cell->moved && !can_move(windows, index, effort))
		return false;
	if (!cell->moved)
		move(windows, index);
	if ((!exclusive || (!node->label && divert(windows, index, effort, MOST_DIVERSIONS))) &&
	    widen(windows, index, LONG_JUMP, effort, MOST_DIVERSIONS) && is_sound(windows, attempt))
		return true;
	return undo(windows, attempt);
}

static void pin_address(struct windows *windows, uint64_t address)
{
	const struct node *node = vec_floor(&windows->flow->nodes, address);
	struct cell *cell = node ? cell_of(windows, node - windows->flow->nodes.items) : NULL;

	if (!node || address - node->insn.address >= node->insn.length)
		return;
	cell->pinned = true;
	cell->movable &= address == node->insn.address;
}

static void pin_what_follows(struct windows *windows, uint32_t index)
{
	const struct node *node = node_of(windows, index);
	const struct cell *cell = cell_of(windows, index);
	bool direct = (node->insn.kind == INSN_JUMP || node->insn.kind == INSN_BRANCH) &&
		      !(node->insn.flags & INSN_INDIRECT);

	if (node->insn.kind == INSN_CALL && !cell->dropped && adjoins(windows, index + 1))
		cell_of(windows, index + 1)->pinned = true;
	if (direct && (!node->reachable || !cell->movable || node->jump == NO_NODE ||
		       address_of(windows, node->jump) != node->insn.target))
		pin_address(windows, node->insn.target);
	if (node->reachable)
		count_branch(windows, index, 1);
}

static bool changes_stack(const struct instruction *insn)
{
	return insn->stack_growth || insn->flags & INSN_STACK_UNKNOWN;
}

/* Any statement may be the target of a jump that cannot be followed; a prologue's middle is not. */
static void pin_statements(struct windows *windows)
{
	for (uint32_t i = 1; i < windows->cells.count; i++) {
		const struct instruction *insn = &node_of(windows, i)->insn;

		if (node_of(windows, i)->reachable &&
		    !(changes_stack(&node_of(windows, i - 1)->insn) &&
		      (changes_stack(insn) || insn->kind == INSN_RETURN)))
			cell_of(windows, i)->pinned = true;
	}
}

static uint8_t measure_slack(const struct module *module, const range_vec *data, uint64_t address)
{
	struct instruction insn;
	uint8_t slack = 0;

	for (; slack < MOST_SLACK; slack += insn.length) {
		survey_decode(module, address + slack, &insn);
		if (!(insn.flags & INSN_PADDING) || ranges_touch(data, insn.address, insn.length) ||
		    module_function_at(module, address + slack) != NO_FUNCTION ||
		    module_function_at(module, address + slack + insn.length - 1) != NO_FUNCTION)
			break;
	}
	return slack;
}

static void find_dead(struct windows *windows, const range_vec *data)
{
	for (uint32_t i = 0; i < windows->cells.count; i++) {
		const struct node *node = node_of(windows, i);
		struct cell *cell = cell_of(windows, i);

		cell->dead = !node->reachable && node->insn.flags & INSN_PADDING && !cell->pinned &&
			     adjoins(windows, i) && !is_fallen_into(windows, i);
		if (!adjoins(windows, i + 1) &&
		    (cell->dead || (node->reachable && stops_flow(&node->insn))))
			cell->slack = measure_slack(windows->module, data,
						    node->insn.address + node->insn.length);
	}
}

void windows_begin(struct windows *windows, const struct module *module,
		   const struct survey *survey, const struct flow *flow)
{
	const address_vec *labels = &survey->labels;

	windows->module = module;
	windows->flow = flow;
	windows->cells.count = windows->holes.count = windows->moves.count = 0;
	vec_each(node, &flow->nodes)
		vec_push(&windows->cells,
			 { .pinned = node->label || node->landing_pad,
			   .movable =
				   node->reachable &&
				   !usdt_has_site(module, node->insn.address, node->insn.length) &&
				   arch_can_move(module_code(module, node->insn.address).at,
						 &node->insn),
			   .dropped = node->insn.kind == INSN_CALL && !node->untouchable &&
				      node->callee != NO_FUNCTION &&
				      names_is_profiling_hook(
					      &module->functions.items[node->callee]) });
	for (uint32_t i = 0; i < windows->cells.count; i++) {
		size_t label = adjoins(windows, i) ? labels->count :
						     vec_rank(labels, address_of(windows, i) - 1);
		uint32_t last = i;

		pin_what_follows(windows, i);
		cell_of(windows, i)->pinned |= !adjoins(windows, i) || i == flow->entry;
		while (label < labels->count && adjoins(windows, last + 1))
			last++;
		for (; label < labels->count && labels->items[label] <= address_of(windows, last);
		     label++)
			if (vec_find(&flow->nodes, labels->items[label]))
				pin_address(windows, labels->items[label]);
	}
	if (flow->computes_jumps)
		pin_statements(windows);
	find_dead(windows, &survey->data);
}

void windows_free(struct windows *windows)
{
	vec_free(&windows->cells);
	vec_free(&windows->holes);
	vec_free(&windows->moves);
}
