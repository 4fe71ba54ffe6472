#include "user/plan/analysis/cfg.h"

#include "user/plan/analysis/split_prologue.h"
#include "user/plan/analysis/sweep.h"
#include "user/symbols/call_frames.h"
#include "user/symbols/rseq.h"

#define UNKNOWN_PREDECESSORS 2
#define MOST_STRAYS 16

struct builder {
	const struct module *module;
	const struct call_graph *call_graph;
	uint32_t function;
	struct cfg *cfg;
	address_vec regions; /* the function and its fragments, in address order */
	range_vec extents; /* of those */
	index_vec pending;
	bool jumps_indirectly;
};

static uint32_t node_at(const struct cfg *cfg, uint64_t address)
{
	const struct node *node = vec_find(&cfg->nodes, address);

	return node ? node - cfg->nodes.items : NO_NODE;
}

static bool is_inside(const struct builder *builder, uint64_t address)
{
	return ranges_touch(&builder->extents, address, 1);
}

static void decode_region(struct builder *builder, const struct function *region)
{
	struct cfg *cfg = builder->cfg;
	struct node *node = cfg->nodes.count ? vec_last(&cfg->nodes) : NULL;
	struct sweep sweep;

	/* A block may run on into the next, with no jump. */
	if (node && node->insn.address + node->insn.length == region->address &&
	    node->insn.kind != INSN_CALL && region->size &&
	    region != &builder->module->functions.items[builder->function])
		node->next = cfg->nodes.count;
	vec_push(&builder->extents, { region->address, region->address + region->size });
	for (sweep_begin(&sweep, builder->module, region); !sweep_is_done(&sweep);) {
		vec_reserve(&cfg->nodes, cfg->nodes.count + 1);
		node = &cfg->nodes.items[cfg->nodes.count++];
		*node = (struct node){ .next = NO_NODE, .jump = NO_NODE, .callee = NO_FUNCTION };
		sweep_next(&sweep, &node->insn);
		spare_instruction(builder->module, &node->insn);
		if (!sweep_is_done(&sweep))
			node->next = cfg->nodes.count;
	}
}

static void leave_alone(struct node *node)
{
	node->untouchable = true;
	node->insn.probe = PROBE_REFUSED;
	node->insn.flags = (node->insn.flags & ~INSN_PADDING) | INSN_IMMOVABLE;
}

static void spare_data(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;

	vec_each(node, &cfg->nodes)
		if (ranges_touch(&builder->call_graph->data, node->insn.address, node->insn.length))
			leave_alone(node);
	cfg->is_data = cfg->entry != NO_NODE && cfg->nodes.items[cfg->entry].untouchable;
}

static void enter_at_body(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;
	struct split_prologue prologue;

	if (!split_prologue_read(builder->module,
				 builder->module->functions.items[builder->function].address,
				 &prologue))
		return;
	for (size_t i = 0; i < prologue.count; i++)
		if (node_at(cfg, prologue.instructions[i]) != NO_NODE)
			leave_alone(&cfg->nodes.items[node_at(cfg, prologue.instructions[i])]);
	cfg->entry = node_at(cfg, prologue.body);
}

static void reach(struct builder *builder, uint32_t index, uint32_t ways)
{
	struct node *node = index == NO_NODE ? NULL : &builder->cfg->nodes.items[index];

	if (!node)
		return;
	node->predecessors += ways;
	if (!node->reachable)
		vec_push(&builder->pending, index);
	node->reachable = true;
}

/* A jump to the function's own start is a loop, unless the frame was taken down for it. */
static bool calls_itself(const struct builder *builder, const struct node *node)
{
	if (node->insn.target != builder->module->functions.items[builder->function].address)
		return false;
	while (node != builder->cfg->nodes.items && (--node)->insn.kind == INSN_PLAIN)
		if (node->insn.stack_growth < 0 || node->insn.flags & INSN_STACK_SHRINKS)
			return true;
	return false;
}

static uint32_t jump_target(const struct builder *builder, uint64_t address)
{
	const struct node *node = vec_floor(&builder->cfg->nodes, address);

	if (node->insn.address != address &&
	    !(HAS_IDIOMS && arch_can_skip(module_code(builder->module, node->insn.address).at,
					  address - node->insn.address)))
		return NO_NODE;
	return node - builder->cfg->nodes.items;
}

static void link_transfer(struct builder *builder, struct node *node)
{
	struct instruction *insn = &node->insn;
	bool inside = !(insn->flags & INSN_INDIRECT) && is_inside(builder, insn->target);
	uint32_t facts;

	if (inside && insn->kind != INSN_CALL && !calls_itself(builder, node)) {
		node->jump = jump_target(builder, insn->target);
		builder->cfg->opaque |= node->jump == NO_NODE;
		return;
	}
	node->callee = destination_of(builder->module, insn);
	see_through_thunk(builder->module, node->callee, insn);
	if (node->callee == NO_FUNCTION || insn->flags & INSN_ENTERS_THUNK) {
		node->callee = NO_FUNCTION;
		/* A call into its own middle is a trick, and may have data behind it. */
		builder->cfg->opaque |= inside;
		builder->jumps_indirectly |= insn->kind == INSN_JUMP && insn->flags & INSN_INDIRECT;
		return;
	}
	facts = builder->call_graph->facts.items[node->callee].flags;
	if (insn->kind == INSN_CALL && facts & FACT_PLUMBING) {
		/* Nothing is to be seen of __morestack's helpers, not even that they return. */
		insn->kind = INSN_SLOW;
		leave_alone(node);
		node->callee = NO_FUNCTION;
	} else if (facts & FACT_FRAGMENT) {
		node->callee = NO_FUNCTION;
	} else if (insn->kind == INSN_CALL && facts & FACT_NEVER_RETURNS) {
		node->next = NO_NODE;
	} else if (insn->kind == INSN_CALL && facts & FACT_READS_BEHIND_CALL) {
		builder->cfg->is_data = true;
	}
}

static void follow_pending(struct builder *builder)
{
	while (builder->pending.count) {
		uint32_t index = builder->pending.items[--builder->pending.count];
		struct node *node = &builder->cfg->nodes.items[index];
		uint8_t kind = node->insn.kind;

		builder->cfg->opaque |= kind == INSN_INVALID;
		if (kind == INSN_CALL || kind == INSN_JUMP || kind == INSN_BRANCH)
			link_transfer(builder, node);
		if (kind == INSN_INVALID || kind == INSN_TRAP || kind == INSN_JUMP ||
		    kind == INSN_RETURN)
			node->next = NO_NODE;
		reach(builder, node->jump, 1);
		reach(builder, node->next, 1);
	}
}

static void reach_label(struct builder *builder, uint32_t index)
{
	if (index == NO_NODE || (builder->cfg->nodes.items[index].untouchable &&
				 !builder->cfg->nodes.items[index].reachable))
		return;
	builder->cfg->nodes.items[index].label = true;
	reach(builder, index, UNKNOWN_PREDECESSORS);
}

static void reach_landing_pads(struct builder *builder)
{
	const struct function *functions = builder->module->functions.items;
	address_vec tables = { 0 }, pads = { 0 };

	vec_each(region, &builder->regions)
		if (functions[*region].exception_table)
			vec_push(&tables, functions[*region].exception_table);
	vec_sort_by_key(&tables);
	vec_each(region, &builder->regions)
		call_frames_landing_pads(builder->module, &functions[*region], &tables, &pads);
	vec_each(pad, &pads) {
		uint32_t index = node_at(builder->cfg, *pad);

		if (index == NO_NODE || builder->cfg->nodes.items[index].landing_pad)
			continue;
		builder->cfg->nodes.items[index].landing_pad = true;
		reach(builder, index, 1);
	}
	vec_free(&tables);
	vec_free(&pads);
}

/* Whether the node stores the stack pointer, as unoptimized code does by way of a register. */
static bool saves_stack(const struct builder *builder, const struct node *node)
{
	const struct instruction *insn = &node->insn;
	struct access copy, store;

	if (insn->flags & INSN_SAVES_STACK)
		return true;
	if (node->next == NO_NODE || insn->written >> arch_frame_register & 1)
		return false;
	copy = decode_access(builder->module, insn);
	store = decode_access(builder->module, &node[1].insn);
	return store.kind == ACCESS_STORE && store.to == copy.to;
}

/* The kernel may jump to an rseq abort handler, which may lie elsewhere and jump back. */
static void reach_abort_handlers(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;

	vec_each(sequence, &builder->module->sequences) {
		struct instruction jump;

		if (!is_inside(builder, sequence->start))
			continue;
		jump = rseq_abort_jump(builder->module, sequence);
		if (is_inside(builder, sequence->abort))
			reach_label(builder, node_at(cfg, sequence->abort));
		else if (jump.kind == INSN_JUMP)
			reach(builder, node_at(cfg, jump.target), UNKNOWN_PREDECESSORS);
	}
}

/* __builtin_setjmp stores the stack pointer next to the address of code that nothing leads to. */
static void reach_jump_receivers(struct builder *builder)
{
	const size_t near = 12;
	struct cfg *cfg = builder->cfg;

	for (size_t i = 0; i < cfg->nodes.count; i++) {
		if (!(cfg->nodes.items[i].insn.flags & (INSN_SAVES_STACK | INSN_COPIES_STACK)) ||
		    !cfg->nodes.items[i].reachable)
			continue;
		for (size_t j = i > near ? i - near : 0; j <= i + near && j < cfg->nodes.count;
		     j++) {
			const struct instruction *insn = &cfg->nodes.items[j].insn;
			uint32_t index = module_takes_address(builder->module, insn) ?
						 node_at(cfg, insn->target) :
						 NO_NODE;

			if (index == NO_NODE || cfg->nodes.items[index].reachable ||
			    cfg->nodes.items[index].untouchable ||
			    !saves_stack(builder, &cfg->nodes.items[i]))
				continue;
			cfg->nodes.items[index].landing_pad = true;
			reach(builder, index, 1);
			follow_pending(builder);
		}
	}
}

/*
 * A label that a pointer names counts only in a function that jumps through pointers. Otherwise
 * it may be a table kept among the code, or a number that only looks like an address.
 */
static void reach_labels(struct builder *builder)
{
	const address_vec *labels = &builder->call_graph->labels;

	vec_each(index, &builder->regions) {
		const struct function *region = &builder->module->functions.items[*index];

		for (size_t i = vec_rank(labels, region->address - 1);
		     i < labels->count && labels->items[i] - region->address < region->size; i++) {
			uint32_t node = node_at(builder->cfg, labels->items[i]);

			if (node != NO_NODE && (builder->jumps_indirectly ||
						builder->cfg->nodes.items[node].reachable))
				reach_label(builder, node);
		}
	}
}

/*
 * Position-independent switches keep tables of offsets. Reading too far only adds labels. A case
 * may lead out of the function: to a cold fragment that nothing else shows to be one, or, if it
 * cannot happen, to the function's end. So a few such places do not end the table.
 */
static void reach_table(struct builder *builder, uint64_t table)
{
	struct scanner entries = module_bytes(builder->module, table);
	uint64_t strays[MOST_STRAYS];
	size_t count = 0;

	while (scan_left(&entries) >= 4) {
		uint64_t target = table + scan_signed(&entries, 4);
		uint32_t index = node_at(builder->cfg, target);
		struct scanner code = module_code(builder->module, target - 1);
		size_t known = 0;

		reach_label(builder, index);
		while (known < count && strays[known] != target)
			known++;
		if (index != NO_NODE || known < count)
			continue;
		if (count == MOST_STRAYS || !scan_left(&code) || target == table ||
		    is_inside(builder, target))
			return;
		strays[count++] = target;
	}
}

/* With fixed-length instructions most data decodes, but it is loaded or jumps out of the code. */
static bool suggests_data(const struct builder *builder, const struct node *node)
{
	const struct instruction *insn = &node->insn;
	const struct segment *segment;

	if (node->untouchable)
		return false;
	if (insn->kind == INSN_INVALID)
		return !node->reachable;
	if (!BUILDS_ADDRESSES || insn->flags & INSN_INDIRECT)
		return false;
	if (insn->flags & INSN_READS_SLOT)
		return is_inside(builder, insn->target);
	if (node->reachable || insn->kind < INSN_CALL || insn->kind == INSN_RETURN)
		return false;
	segment = module_segment(builder->module, insn->target);
	return !segment || !segment->executable;
}

static void reach_indirect_targets(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;

	vec_each(node, &cfg->nodes) {
		if (node->insn.flags & INSN_NAMES_ADDRESS)
			reach_table(builder, node->insn.target);
		if (module_takes_address(builder->module, &node->insn) &&
		    is_inside(builder, node->insn.target))
			cfg->computes_jumps = true;
	}
	follow_pending(builder);
	/* What is left is reached by a table of some other form, if it is code at all. */
	vec_each(node, &cfg->nodes)
		if (suggests_data(builder, node)) {
			cfg->computes_jumps = true;
			return;
		}
	vec_each(node, &cfg->nodes) {
		if (node->reachable || node->untouchable || node->insn.flags & INSN_PADDING)
			continue;
		cfg->computes_jumps = true;
		reach_label(builder, node - cfg->nodes.items);
		follow_pending(builder);
	}
}

static bool calls_known_function(const struct builder *builder, const struct instruction *insn)
{
	return (insn->kind == INSN_CALL || insn->kind == INSN_JUMP) && insn->length >= LONG_JUMP &&
	       !is_inside(builder, insn->target) &&
	       destination_of(builder->module, insn) != NO_FUNCTION;
}

/*
 * The handler of a fault may resume behind a trap, or at a label that only a table of its own
 * names. Such bytes could be data, but not from where they call a function.
 */
static void reach_fixups(struct builder *builder)
{
	bool is_dead = false; /* behind a call that does not return */

	vec_each(node, &builder->cfg->nodes) {
		if (!node->reachable && !is_dead && calls_known_function(builder, &node->insn)) {
			reach_label(builder, node - builder->cfg->nodes.items);
			follow_pending(builder);
		}
		if (node->reachable)
			is_dead = node->insn.kind == INSN_CALL;
	}
}

/* Where jump tables are not read, any branch target may also be a case of a switch. */
static void doubt_branch_targets(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;

	vec_each(node, &cfg->nodes) {
		if (node->jump == NO_NODE)
			continue;
		if (node->jump != cfg->entry)
			reach_label(builder, node->jump);
		reach_label(builder, node->next);
	}
}

static bool keeps_call_level(const struct instruction *insn)
{
	return !insn->stack_growth &&
	       (!(insn->flags & INSN_STACK_UNKNOWN) || insn->flags & INSN_STACK_SHRINKS);
}

/* Marks the nodes where the real stack pointer shows a callee's end, and not the function's own. */
static void mark_call_level(struct builder *builder)
{
	struct cfg *cfg = builder->cfg;

	vec_each(node, &cfg->nodes)
		if (node->insn.kind == INSN_CALL || node->landing_pad)
			vec_push(&builder->pending, node - cfg->nodes.items);
	while (builder->pending.count) {
		uint32_t index = builder->pending.items[--builder->pending.count];
		struct node *node = index == NO_NODE ? NULL : &cfg->nodes.items[index];

		if (!node || !node->reachable || node->at_call_level ||
		    node->insn.kind == INSN_RETURN ||
		    (node->insn.kind != INSN_CALL && node->callee != NO_FUNCTION))
			continue;
		node->at_call_level = true;
		if (keeps_call_level(&node->insn)) {
			vec_push(&builder->pending, node->next);
			vec_push(&builder->pending, node->jump);
		}
	}
}

void cfg_build(const struct module *module, const struct call_graph *call_graph, uint32_t function,
	       struct cfg *cfg)
{
	struct builder builder = { module, call_graph, function, cfg };

	cfg->nodes.count = 0;
	cfg->is_data = cfg->computes_jumps = false;
	for (uint32_t fragment = function; fragment != NO_FUNCTION;
	     fragment = call_graph->facts.items[fragment].next_fragment)
		vec_push(&builder.regions, fragment);
	vec_sort_by_key(&builder.regions);
	vec_each(region, &builder.regions)
		decode_region(&builder, &module->functions.items[*region]);
	cfg->entry = node_at(cfg, module->functions.items[function].address);
	if (call_graph->facts.items[function].flags & FACT_SPLITS_STACK)
		enter_at_body(&builder);
	if (call_graph->facts.items[function].flags & FACT_HOLDS_DATA)
		spare_data(&builder);
	cfg->opaque = cfg->entry == NO_NODE;
	reach(&builder, cfg->entry, 1);
	reach_landing_pads(&builder);
	reach_abort_handlers(&builder);
	follow_pending(&builder);
	reach_jump_receivers(&builder);
	reach_labels(&builder);
	follow_pending(&builder);
	if (builder.jumps_indirectly)
		reach_indirect_targets(&builder);
	else
		reach_fixups(&builder);
	if (!READS_SWITCH_TABLES && cfg->computes_jumps)
		doubt_branch_targets(&builder);
	if (HAS_LINK_REGISTER)
		mark_call_level(&builder);
	cfg->opaque |= cfg->is_data;
	vec_free(&builder.extents);
	vec_free(&builder.pending);
	vec_free(&builder.regions);
}

void cfg_free(struct cfg *cfg)
{
	vec_free(&cfg->nodes);
}
