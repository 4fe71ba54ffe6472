#include "user/plan/analysis/fragments.h"

#include "user/base/text.h"
#include "user/symbols/call_frames.h"

#define FUNCTION_ALIGNMENT 16
#define MOST_ROUNDS 64
#define MOST_FRAGMENTS 4 /* without a section for each block */
#define POINTED_AT (FACT_ADDRESS_TAKEN | FACT_NAMED_BY_CODE)

struct group {
	uint32_t parent; /* itself, in the member that stands for the group */
	uint32_t size;
	bool is_own_case; /* a jump table of the group explains why this member is pointed at */
};

struct finder {
	struct graph_builder *builder;
	struct group *groups;
	VEC(struct reference) doubtful; /* to code that may be a fragment or a function */
	bool aligns_functions;
	bool has_block_sections; /* a function has many fragments, and not from BOLT */
	struct range cold; /* the sections that hold nothing but what was split off */
	struct range original; /* what BOLT started from: it leaves its input behind */
};

static bool is_fragment(const struct finder *finder, uint32_t index)
{
	return facts_of(finder->builder, index)->flags & FACT_FRAGMENT;
}

static bool may_be_fragment(const struct finder *finder, uint32_t index)
{
	return function_of(finder->builder, index)->flags & (FUNCTION_UNNAMED | FUNCTION_COLD) &&
	       !(facts_of(finder->builder, index)->flags & (FACT_CALLED | FACT_PLUMBING));
}

static void mark_fragment(struct finder *finder, uint32_t index)
{
	if (may_be_fragment(finder, index))
		facts_of(finder->builder, index)->flags |= FACT_FRAGMENT;
}

/* 0 for a fragment, 1 for what may be one, and 2 for a function. */
static int certainty(const struct finder *finder, uint32_t index)
{
	if (is_fragment(finder, index))
		return 0;
	if (!may_be_fragment(finder, index))
		return 2;
	if (finder->groups[index].is_own_case)
		return 1;
	return facts_of(finder->builder, index)->flags & POINTED_AT ? 2 : 1;
}

static uint32_t group_of(const struct finder *finder, uint32_t index)
{
	struct group *groups = finder->groups;

	while (index != NO_FUNCTION && groups[index].parent != index)
		index = groups[index].parent = groups[groups[index].parent].parent;
	return index;
}

/* Merges two groups. If both may be functions, the one that leads to the other is kept as one. */
static bool join(struct finder *finder, uint32_t from, uint32_t to)
{
	uint32_t keeper = group_of(finder, from), other = group_of(finder, to);

	if (keeper == other || keeper == NO_FUNCTION)
		return false;
	if (certainty(finder, other) > certainty(finder, keeper)) {
		other = keeper;
		keeper = group_of(finder, to);
	}
	if (certainty(finder, other) == 2)
		return false;
	mark_fragment(finder, other);
	finder->groups[other].parent = keeper;
	finder->groups[keeper].size += finder->groups[other].size;
	finder->has_block_sections |=
		finder->groups[keeper].size > MOST_FRAGMENTS && !finder->cold.end;
	return true;
}

static bool is_described_with(const struct finder *finder, const struct reference *reference)
{
	return group_of(finder, function_of(finder->builder, reference->to)->described_after) ==
	       group_of(finder, reference->from);
}

static void join_by_jumps(struct finder *finder, bool only_neighbours)
{
	vec_each(reference, &finder->builder->references) {
		if (reference->kind == EDGE_CALL || reference->kind == EDGE_LOAD ||
		    (only_neighbours && !is_described_with(finder, reference)))
			continue;
		if (only_neighbours && !reference->to_start)
			mark_fragment(finder, reference->to);
		if (!reference->to_start || is_fragment(finder, reference->to))
			join(finder, reference->from, reference->to);
		else if (!only_neighbours && may_be_fragment(finder, reference->to))
			vec_push(&finder->doubtful, *reference);
	}
}

static void join_by_landing_pads(struct finder *finder)
{
	const struct module *module = finder->builder->module;
	address_vec tables = { 0 }, pads = { 0 };

	for (uint32_t i = 0; i < module->own_count; i++)
		if (module->functions.items[i].exception_table)
			vec_push(&tables, module->functions.items[i].exception_table);
	vec_sort_by_key(&tables);
	for (uint32_t i = 0; i < module->own_count; i++, pads.count = 0) {
		const struct function *function = &module->functions.items[i];

		call_frames_landing_pads(module, function, &tables, &pads);
		vec_each(pad, &pads) {
			uint32_t to = *pad - function->address < function->size ?
					      NO_FUNCTION :
					      module_function_at(module, *pad);

			if (to != NO_FUNCTION)
				join(finder, i, to);
		}
	}
	vec_free(&tables);
	vec_free(&pads);
}

/* The length of "name" in "name.cold.1", "name.__part.2" or "name.eh". */
static size_t stem_length(const char *name)
{
	const char *suffix = strstr(name, ".cold")	      ?:
				     strstr(name, ".__part.") ?:
								strrchr(name, '.');

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

static bool is_named_orphan(const struct finder *finder, uint32_t index)
{
	return function_of(finder->builder, index)->flags & FUNCTION_COLD &&
	       is_fragment(finder, group_of(finder, index));
}

/* A name that several functions have, as static ones may, says nothing. */
static void join_by_names(struct finder *finder)
{
	const struct function *functions = finder->builder->module->functions.items;
	const uint32_t count = finder->builder->module->own_count;
	const uintptr_t wanted = UINTPTR_MAX, several = UINTPTR_MAX - 1;
	struct table owners = { 0 };

	for (uint32_t i = 0; i < count; i++)
		if (is_named_orphan(finder, i))
			table_put(&owners,
				  text_hash(functions[i].name, stem_length(functions[i].name)),
				  (void *)wanted);
	for (uint32_t i = 0; i < count && owners.count; i++) {
		uint64_t key = text_hash(functions[i].name, strlen(functions[i].name));
		uintptr_t known = (uintptr_t)table_get(&owners, key);

		if (known)
			table_put(&owners, key, (void *)(known == wanted ? i + 1UL : several));
	}
	for (uint32_t i = 0; i < count && owners.count; i++) {
		uintptr_t owner = (uintptr_t)table_get(
			&owners, text_hash(functions[i].name, stem_length(functions[i].name)));

		if (is_named_orphan(finder, i) && owner - 1 < count)
			join(finder, owner - 1, i);
	}
	table_clear(&owners, NULL);
}

/* Returns whether the jump table may go on. An impossible case points to the end of some code. */
static bool note_case(struct finder *finder, uint32_t from, uint64_t target, bool is_offset)
{
	const struct module *module = finder->builder->module;
	uint32_t to = module_function_at(module, target), group = group_of(finder, from);
	bool at_end = group_of(finder, module_function_at(module, target - 1)) == group;
	bool switches = facts_of(finder->builder, from)->flags & FACT_JUMPS_INDIRECTLY;
	struct reference reference = { from, to, target,
				       switches || is_offset ? EDGE_BRANCH : EDGE_JUMP };

	if (to == NO_FUNCTION || group_of(finder, to) == group)
		return at_end || to != NO_FUNCTION;
	reference.to_start = target == module->functions.items[to].address;
	if (!may_be_fragment(finder, to)) {
		/* A table of offsets may also stand for one of function pointers. */
		if (is_offset && reference.to_start && !at_end)
			graph_builder_note_pointer(finder->builder, target, false);
		return at_end || (is_offset && reference.to_start);
	}
	/* A table of addresses is rewritten in place, and the dead copy still names it. */
	if (!is_offset && !range_holds(finder->original, target) &&
	    range_holds(finder->original, function_of(finder->builder, from)->address))
		return false;
	if (!reference.to_start && is_described_with(finder, &reference))
		mark_fragment(finder, to);
	if (is_fragment(finder, to) || (is_offset && reference.to_start && !at_end && switches))
		join(finder, from, to);
	else if (reference.to_start)
		vec_push(&finder->doubtful, reference);
	if (!is_fragment(finder, to) && is_offset && !at_end)
		graph_builder_note_pointer(finder->builder, target, false);
	return at_end || reference.to_start || is_fragment(finder, to);
}

/* A table holds offsets from its start, or addresses. It ends where the next one begins. */
static void join_by_table(struct finder *finder, uint32_t from, uint64_t table, uint64_t end)
{
	const slot_vec *slots = &finder->builder->slots;
	struct scanner offsets = module_bytes(finder->builder->module, table);
	const struct slot *slot = vec_find(slots, table);

	for (uint64_t at = table; slot && at < end; at += sizeof(uint64_t))
		if (!(slot = vec_find(slots, at)) || !note_case(finder, from, slot->value, false))
			return;
	for (uint64_t at = table; !slot && at < end && scan_left(&offsets) >= sizeof(int32_t);
	     at += sizeof(int32_t))
		if (!note_case(finder, from, table + scan_signed(&offsets, sizeof(int32_t)), true))
			return;
}

static bool may_be_table(const struct graph_builder *builder, uint64_t address)
{
	struct scanner bytes = module_bytes(builder->module, address);

	return is_in_text(builder, address + scan_signed(&bytes, sizeof(int32_t))) ||
	       vec_find(&builder->slots, address);
}

static void join_by_tables(struct finder *finder)
{
	const struct graph_builder *builder = finder->builder;
	address_ref_vec tables = { 0 };

	vec_each(name, &builder->data_refs)
		if (name->address % sizeof(int32_t) == 0 && may_be_table(builder, name->address))
			vec_push(&tables, *name);
	vec_sort_by_key(&tables);
	vec_each(table, &tables) {
		uint32_t from = module_function_at(builder->module, table->at);
		size_t next = vec_rank(&tables, table->address);

		if (from != NO_FUNCTION)
			join_by_table(finder, from, table->address,
				      next < tables.count ? tables.items[next].address :
							    UINT64_MAX);
	}
	vec_free(&tables);
}

/* With a section for each block, the blocks' FDEs directly follow that of the function's entry. */
static bool is_described_among(const struct finder *finder, const struct reference *reference)
{
	uint32_t at = reference->to, group = group_of(finder, reference->from);

	for (int i = 0; i < MOST_ROUNDS && at != NO_FUNCTION && may_be_fragment(finder, at); i++) {
		at = function_of(finder->builder, at)->described_after;
		if (group_of(finder, at) == group)
			return true;
	}
	return false;
}

/* Outside a frame, only the target's placement tells a jump to a fragment from a tail call. */
static bool suggests_fragment(const struct finder *finder, const struct reference *reference)
{
	const struct graph_builder *builder = finder->builder;
	uint32_t group = group_of(finder, reference->from);
	uint64_t address = reference->target, own = function_of(builder, group)->address;
	bool is_taken = facts_of(builder, reference->to)->flags & POINTED_AT;

	if (range_holds(finder->cold, address) && !range_holds(finder->cold, own))
		return !is_taken || reference->kind == EDGE_BRANCH;
	if (finder->has_block_sections && is_described_among(finder, reference))
		return !is_taken || reference->kind == EDGE_BRANCH || address % FUNCTION_ALIGNMENT;
	if (!is_described_with(finder, reference))
		return false;
	if (finder->aligns_functions && address % FUNCTION_ALIGNMENT)
		return true;
	return reference->kind == EDGE_BRANCH && address < own;
}

/* A switch case may have become the head of its own group, through a loop. Lets that be undone. */
static bool note_own_case(struct finder *finder, const struct reference *reference)
{
	struct group *group = &finder->groups[reference->to];

	if (group->is_own_case || reference->kind != EDGE_BRANCH ||
	    group_of(finder, reference->from) != reference->to)
		return false;
	return group->is_own_case = true;
}

static void join_by_placement(struct finder *finder)
{
	bool changed = true;

	for (int round = 0; changed && round < MOST_ROUNDS; round++) {
		changed = false;
		vec_each(reference, &finder->doubtful) {
			changed |= note_own_case(finder, reference);
			if (!is_fragment(finder, reference->to) &&
			    group_of(finder, reference->to) != group_of(finder, reference->from) &&
			    suggests_fragment(finder, reference))
				mark_fragment(finder, reference->to);
			if (is_fragment(finder, reference->to))
				changed |= join(finder, reference->from, reference->to);
		}
	}
}

static void study_layout(struct finder *finder)
{
	static const char *const cold[] = { ".text.cold*", ".text.split", ".text.warm", NULL };
	const struct module *module = finder->builder->module;
	size_t called = 0, aligned = 0;
	GElf_Shdr header;

	for (uint32_t i = 0; i < module->own_count; i++) {
		if (!(facts_of(finder->builder, i)->flags & FACT_CALLED))
			continue;
		called++;
		aligned += module->functions.items[i].address % FUNCTION_ALIGNMENT == 0;
	}
	finder->aligns_functions = called && 10 * aligned >= 9 * called;
	elf_each_section(section, module->elf)
		if (text_in_list(section.name, cold))
			range_widen(&finder->cold, section.header.sh_addr, section.header.sh_size);
	if (module_section(module, ".bolt.org.text", &header))
		range_widen(&finder->original, header.sh_addr, header.sh_size);
}

static void hand_over(struct finder *finder, uint32_t index)
{
	struct graph_builder *builder = finder->builder;
	struct facts *fragment = facts_of(builder, index), *owner;

	fragment->owner =
		is_fragment(finder, group_of(finder, index)) ? index : group_of(finder, index);
	if (fragment->owner == index)
		return;
	owner = facts_of(builder, fragment->owner);
	fragment->next_fragment = owner->next_fragment;
	owner->next_fragment = index;
	owner->flags |= fragment->flags & ~(FACT_FRAGMENT | POINTED_AT);
	if (fragment->flags & POINTED_AT)
		vec_push(&builder->call_graph->labels, function_of(builder, index)->address);
}

void fragments_find(struct graph_builder *builder)
{
	struct module *module = builder->module;
	struct finder finder = { builder, allocate_array(struct group, module->functions.count) };

	for (uint32_t i = 0; i < module->functions.count; i++) {
		finder.groups[i] = (struct group){ i, 1 };
		if (may_be_fragment(&finder, i) &&
		    (module->functions.items[i].flags & FUNCTION_COLD ||
		     call_frames_inside_frame(module, module->functions.items[i].address)))
			mark_fragment(&finder, i);
	}
	study_layout(&finder);
	/* The surest evidence comes first, since a fragment never gets a second owner. */
	join_by_jumps(&finder, true);
	join_by_jumps(&finder, false);
	join_by_landing_pads(&finder);
	join_by_names(&finder);
	join_by_tables(&finder);
	join_by_placement(&finder);
	for (uint32_t i = 0; i < module->own_count; i++)
		if (is_fragment(&finder, group_of(&finder, i)))
			join(&finder, module->functions.items[i].described_after, i);
	for (uint32_t i = 0; i < module->own_count; i++)
		hand_over(&finder, i);
	vec_free(&finder.doubtful);
	free(finder.groups);
}
