/*
 * The walk takes every branch, and goes into the module's own functions that get the address as an
 * argument. It knows registers and stack slots, and a path ends when none of them holds the
 * address.
 */
#include "user/plan/analysis/pointer_uses.h"

#include "user/plan/analysis/memory_functions.h"
#include "user/plan/analysis/pointer_locations.h"
#include "user/symbols/call_frames.h"

#define MOST_STEPS 1500
#define MOST_NESTED_CALLS 12
#define MOST_NESTED_BRANCHES 64
#define LARGEST_OFFSET 4096 /* more is another address that was added */
#define LAST_FIELD 256

struct walk {
	struct pointer_tracker *tracker;
	const struct pointer_source *source;
	unsigned uses, steps;
	struct location result; /* with USE_RETURNED */
	bool used_stack; /* it has taken the address back from a slot */
	bool is_careful; /* it looks into whether a callee can change a slot on the stack */
};

static bool spend(struct pointer_tracker *tracker)
{
	return tracker->budget && tracker->budget--;
}

static void put(struct walk *walk, struct path *path, struct location value, uint8_t reg)
{
	value.reg = reg;
	if (reg == NO_REGISTER)
		return;
	path_forget(path, path_location(path, reg, value.in_memory, value.position));
	if (path->count < MOST_LOCATIONS)
		path->locations[path->count++] = value;
	else
		walk->uses |= USE_OTHER;
}

static void note_read(struct walk *walk, struct location pointer, uint64_t size)
{
	if (walk->source->is_table || pointer.is_indirect)
		return;
	walk->uses |= USE_READ;
	vec_push(&walk->tracker->reads,
		 { walk->source->value + pointer.offset, pointer.varies ? SIZE_UNKNOWN : size });
}

static void note_slot_load(struct walk *walk, const struct instruction *insn, uint64_t place,
			   uint8_t reg)
{
	const struct slot *slot = vec_find(walk->tracker->slots, place);

	if (slot && reg != NO_REGISTER)
		vec_push(&walk->tracker->loaded, { insn->address + insn->length, slot->value, place,
						   .location = { .base = reg } });
}

static void dereference(struct walk *walk, const struct instruction *insn,
			const struct access *access, struct location pointer)
{
	uint64_t place = walk->source->value + pointer.offset;

	note_read(walk, pointer, access->repeats ? SIZE_UNKNOWN : access->size);
	if (walk->source->is_table && access->kind == ACCESS_LOAD) {
		note_slot_load(walk, insn, place, access->to);
		note_slot_load(walk, insn, place + sizeof(uint64_t), access->second);
	}
}

static void store(struct walk *walk, struct path *path, const struct access *access,
		  const struct location *value, int64_t position)
{
	struct location copy = value ? *value : (struct location){ 0 };

	if (!value)
		return;
	/* Even a slot on the stack may be part of something that a callee is given. */
	walk->uses |= USE_OTHER;
	copy.in_memory = true;
	copy.position = (int32_t)position;
	if (path_is_on_stack(path, access) &&
	    !(access->base == arch_frame_register &&
	      call_frames_omits_frame_pointer(walk->tracker->module, path->at)))
		put(walk, path, copy, access->base);
	else if (access->base == NO_REGISTER && access->index == NO_REGISTER &&
		 !walk->source->is_table && !copy.is_indirect)
		vec_push(&walk->tracker->stored, { position, walk->source->value + copy.offset });
}

static void note_use(struct walk *walk, const struct access *access,
		     const struct location *location)
{
	walk->uses |= access->kind == ACCESS_DIFFERENCE ? USE_MEASURED : USE_OTHER;
	if (access->kind == ACCESS_DIFFERENCE && location->offset > walk->tracker->furthest &&
	    location->offset < LARGEST_OFFSET)
		walk->tracker->furthest = location->offset;
}

/* An instruction works on a slot in place, as one that advances a pointer does at -O0. */
static void touch_slot(struct walk *walk, struct path *path, const struct access *access,
		       const struct location *slot)
{
	path->locations[slot - path->locations].varies |= access->kind != ACCESS_DIFFERENCE;
	note_use(walk, access, slot);
}

static void step(struct walk *walk, struct path *path, const struct instruction *insn,
		 const struct access *access)
{
	const struct location *slot =
		access->size && path_is_on_stack(path, access) ?
			path_location(path, access->base, true, access->displacement) :
			NULL;
	struct location result;
	bool is_sum = path_add_up(path, access, &result), has_result = false;

	if (is_sum && access->size)
		dereference(walk, insn, access, result);
	if (access->overwrites && path_is_on_stack(path, access)) {
		for (int i = 0; i < access->size; i += sizeof(uint64_t))
			path_forget(path, path_location(path, access->base, true,
							(access->displacement + i) & -8));
		slot = NULL;
	}
	if (access->kind == ACCESS_STORE) {
		store(walk, path, access, path_register(path, access->to), access->displacement);
		if (access->second != NO_REGISTER)
			store(walk, path, access, path_register(path, access->second),
			      access->displacement + (int64_t)sizeof(uint64_t));
	} else if (access->kind == ACCESS_SUM || access->kind == ACCESS_CHOICE) {
		has_result = is_sum ||
			     (!walk->source->is_table && access->to != arch_stack_register &&
			      access->to != arch_frame_register && path_is_on_stack(path, access) &&
			      path_points_at_slot(path, access, &result));
		if (is_sum && !result.is_indirect)
			result.varies |= access->displacement != 0;
	} else if (is_sum && result.is_indirect && access->kind == ACCESS_LOAD) {
		has_result = !result.field;
		walk->used_stack |= has_result;
		result.is_indirect = false;
	} else if (slot && access->kind == ACCESS_LOAD) {
		has_result = walk->used_stack = true;
		result = *slot;
		result.in_memory = false;
	} else if (slot) {
		touch_slot(walk, path, access, slot);
	} else if (access->read & path_registers(path)) {
		note_use(walk, access,
			 path_register(path, __builtin_ctz(access->read & path_registers(path))));
	}
	path_overwrite(path, access->written, insn->stack_growth);
	if (has_result)
		put(walk, path, result, access->to);
}

/* Whether this state is new at its address. Offsets are ignored, so that loops end. */
static bool arrives_first(struct walk *walk, const struct path *path)
{
	uint64_t key = path->at;

	for (int i = 0; i < path->count; i++)
		key += ((uint64_t)path->locations[i].reg << 2 | path->locations[i].in_memory << 1 |
			path->locations[i].varies | path->locations[i].is_indirect << 9 | 1 << 10) *
		       0x9e3779b97f4a7c15ULL * (path->locations[i].reg + 3U);
	vec_each(known, &walk->tracker->visited)
		if (*known == key)
			return false;
	vec_push(&walk->tracker->visited, key);
	return true;
}

/* The number that the straight code before a call leaves in a register, or SIZE_UNKNOWN. */
static uint64_t constant_before(struct pointer_tracker *tracker, uint64_t call, uint8_t reg)
{
	const struct module *module = tracker->module;
	uint32_t function = module_function_at(module, call);
	struct instruction insn, last = { .kind = INSN_INVALID };
	struct access access;

	for (uint64_t at = function == NO_FUNCTION ? call :
						     module->functions.items[function].address;
	     at < call; at += insn.length) {
		if (!spend(tracker))
			return SIZE_UNKNOWN;
		decode_instruction(module, at, &insn);
		if (insn.written >> reg & 1 || insn.kind >= INSN_TRAP)
			last = insn;
	}
	if (last.kind != INSN_PLAIN)
		return SIZE_UNKNOWN;
	access = decode_access(module, &last);
	if (access.kind != ACCESS_SUM || access.base != NO_REGISTER || access.index != NO_REGISTER)
		return SIZE_UNKNOWN;
	return access.displacement;
}

static void pass_to_memory_function(struct walk *walk, const struct path *path,
				    const struct memory_function *known, uint64_t call)
{
	for (int i = 0; arch_argument_registers[i] != NO_REGISTER; i++) {
		const struct location *argument = path_register(path, arch_argument_registers[i]);

		if (argument && known->pointers >> i & 1 && argument->is_indirect == known->gathers)
			note_read(walk,
				  (struct location){ .varies = argument->varies,
						     .offset = argument->offset },
				  !known->size ?
					  SIZE_UNKNOWN :
					  constant_before(walk->tracker, call,
							  arch_argument_registers[known->size]));
	}
}

static void follow(struct walk *walk, struct path path);

/* Many pointers go to the same few functions, and these are walked once. */
static void pass_to_own(struct walk *walk, struct path inner)
{
	uint64_t key =
		inner.at << 24 ^ path_registers(&inner) ^
		(inner.locations[0].is_indirect ? (inner.locations[0].field + 1ULL) << 16 : 0);
	uintptr_t known = (uintptr_t)table_get(&walk->tracker->callees, key);
	bool is_plain = !walk->source->is_table;
	unsigned outer = walk->uses;
	size_t visited = walk->tracker->visited.count;

	if (known && is_plain) {
		walk->uses |= known >> 1;
		return;
	}
	if (!arrives_first(walk, &inner))
		return;
	walk->uses = 0;
	follow(walk, inner);
	if (walk->uses & USE_RETURNED) /* so that the next call to it has a result too */
		walk->tracker->visited.count = visited;
	if (!(walk->uses & (USE_READ | USE_MEASURED | USE_RETURNED)) && is_plain &&
	    inner.calls == 1 && walk->steps < MOST_STEPS)
		table_put(&walk->tracker->callees, key, (void *)((uintptr_t)walk->uses << 1 | 1));
	walk->uses |= outer;
}

static void pass_arguments(struct walk *walk, const struct path *path, uint32_t callee,
			   uint64_t call)
{
	const struct module *module = walk->tracker->module;
	struct path inner = { .calls = path->calls + 1, .branches = path->branches };
	const struct memory_function *known;

	for (const uint8_t *reg = arch_argument_registers; *reg != NO_REGISTER; reg++)
		if (path_register(path, *reg))
			inner.locations[inner.count++] = *path_register(path, *reg);
	if (!inner.count)
		return;
	known = callee == NO_FUNCTION ? NULL :
					memory_function_find(&module->functions.items[callee]);
	if (known) {
		pass_to_memory_function(walk, path, known, call);
	} else if (callee < module->own_count && inner.calls <= MOST_NESTED_CALLS) {
		inner.at = module->functions.items[callee].address;
		pass_to_own(walk, inner);
	} else {
		walk->uses |= USE_OTHER;
	}
}

/*
 * Whether the function takes the address of a slot before a call. Optimized code names a constant
 * again rather than spill it, so there the slot is a field, and its structure's address counts too.
 */
static bool is_exposed(struct pointer_tracker *tracker, uint64_t call, const struct location *slot)
{
	bool is_field = slot->reg == arch_stack_register && !HAS_LINK_REGISTER && !slot->varies;
	const struct module *module = tracker->module;
	uint32_t index = module_function_at(module, call);
	struct instruction insn;
	struct access access;

	for (uint64_t at = index == NO_FUNCTION ? call : module->functions.items[index].address;
	     at < call && spend(tracker); at += insn.length) {
		decode_instruction(module, at, &insn);
		access = decode_access(module, &insn);
		if (access.kind == ACCESS_SUM && access.base == slot->reg &&
		    access.to != slot->reg && access.to != arch_stack_register &&
		    (uint64_t)(slot->position - access.displacement) <= (is_field ? LAST_FIELD : 0))
			return true;
	}
	return false;
}

static bool never_returns(const struct pointer_tracker *tracker, uint32_t function)
{
	return function != NO_FUNCTION &&
	       tracker->call_graph->facts.items[function].flags & FACT_NEVER_RETURNS;
}

/* A table's address on the stack is mostly a vtable pointer, which the callee may replace. */
static bool make_call(struct walk *walk, struct path *path, uint32_t callee, uint64_t call)
{
	unsigned returned = walk->uses & USE_RETURNED;

	walk->uses &= ~USE_RETURNED;
	pass_arguments(walk, path, callee, call);
	path_overwrite(path, ~CALLEE_SAVED, 0);
	if (walk->uses & USE_RETURNED)
		put(walk, path, walk->result, RESULT_REGISTER);
	walk->uses = (walk->uses & ~USE_RETURNED) | returned;
	for (int i = path->count; i--;)
		if (path->locations[i].in_memory &&
		    ((walk->source->is_table && path->locations[i].reg == arch_stack_register &&
		      !HAS_LINK_REGISTER) ||
		     (walk->is_careful && !path->calls &&
		      is_exposed(walk->tracker, call, &path->locations[i]))))
			path_forget(path, &path->locations[i]);
	return !never_returns(walk->tracker, callee);
}

/* Rust calls even its own functions through the GOT, and those that panic do not return. */
static uint32_t callee_of(const struct pointer_tracker *tracker, const struct instruction *insn)
{
	uint32_t callee = destination_of(tracker->module, insn);
	const struct slot *slot;

	if (callee != NO_FUNCTION || !(insn->flags & INSN_READS_SLOT) ||
	    !(slot = vec_find(tracker->slots, insn->target)))
		return callee;
	callee = module_function_at(tracker->module, slot->value);
	return never_returns(tracker, callee) ? callee : NO_FUNCTION;
}

/* Returns whether the path goes on, which is then at `path->at`. */
static bool transfer(struct walk *walk, struct path *path, const struct instruction *insn)
{
	const struct module *module = walk->tracker->module;
	bool is_near = !(insn->flags & INSN_INDIRECT) && insn->kind != INSN_CALL &&
		       insn->length < LONG_JUMP;
	uint32_t callee = is_near ? NO_FUNCTION : callee_of(walk->tracker, insn);
	struct path taken;

	if (insn->kind == INSN_CALL)
		return make_call(walk, path, callee, insn->address);
	if (callee != NO_FUNCTION && (callee >= module->own_count ||
				      memory_function_find(&module->functions.items[callee]))) {
		pass_arguments(walk, path, callee, insn->address);
		return insn->kind == INSN_BRANCH;
	}
	if (insn->flags & INSN_INDIRECT ||
	    (insn->kind == INSN_BRANCH && path->branches == MOST_NESTED_BRANCHES)) {
		walk->uses |= USE_OTHER;
		return insn->kind == INSN_BRANCH;
	}
	taken = *path;
	taken.at = insn->target;
	if (!arrives_first(walk, &taken))
		return insn->kind == INSN_BRANCH;
	if (insn->kind == INSN_JUMP) {
		*path = taken;
		return true;
	}
	taken.branches++;
	follow(walk, taken);
	return true;
}

static void note_result(struct walk *walk, const struct location *result)
{
	if (!result)
		return;
	walk->uses |= USE_RETURNED;
	walk->result = *result;
}

static void follow(struct walk *walk, struct path path)
{
	const struct module *module = walk->tracker->module;
	struct instruction insn;
	struct access access;

	while (path.count) {
		decode_instruction(module, path.at, &insn);
		if (insn.kind == INSN_TRAP)
			return;
		if (insn.kind == INSN_INVALID || ++walk->steps > MOST_STEPS ||
		    !spend(walk->tracker))
			break;
		path.at += insn.length;
		if (insn.kind == INSN_RETURN) {
			note_result(walk, path_register(&path, RESULT_REGISTER));
			return;
		}
		if (insn.kind < INSN_CALL || insn.flags & INSN_INDIRECT) {
			access = decode_access(module, &insn);
			if (insn.flags & INSN_RETPOLINE)
				access.read = 1U << insn.reg;
			step(walk, &path, &insn, &access);
		}
		if (insn.kind >= INSN_CALL && !transfer(walk, &path, &insn))
			return;
	}
	walk->uses |= path.count ? USE_OTHER : 0;
}

/* The first step, at an instruction that has the address in it. */
static void begin_at_name(struct walk *walk, struct path *path)
{
	const struct module *module = walk->tracker->module;
	struct location value = { 0 };
	struct instruction insn;
	struct access access;

	decode_instruction(module, path->at, &insn);
	access = decode_access(module, &insn);
	path->at += insn.length;
	value.varies =
		!BUILDS_ADDRESSES && (access.base != NO_REGISTER || access.index != NO_REGISTER);
	if (access.size && (uint64_t)access.displacement == walk->source->value) {
		dereference(walk, &insn, &access, value);
	} else if (access.kind == ACCESS_SUM) {
		put(walk, path, value, access.to);
	} else if (access.kind == ACCESS_STORE) {
		value.varies = false;
		store(walk, path, &access, &value, access.displacement);
		path_overwrite(path, 0, insn.stack_growth);
	} else {
		walk->uses |= access.kind == ACCESS_DIFFERENCE ? USE_MEASURED : USE_OTHER;
	}
}

static unsigned walk_from(struct pointer_tracker *tracker, const struct pointer_source *source,
			  bool is_careful, bool *used_stack)
{
	struct walk walk = { tracker, source, .is_careful = is_careful };
	struct path path = { source->at };

	tracker->visited.count = tracker->reads.count = 0;
	tracker->furthest = 0;
	if (source->is_named)
		begin_at_name(&walk, &path);
	else
		put(&walk, &path,
		    (struct location){ .in_memory = source->location.size,
				       .position = (int32_t)source->location.displacement },
		    source->location.base);
	follow(&walk, path);
	*used_stack = walk.used_stack;
	return walk.uses;
}

/* Few walks find a read, so only those are repeated with the slower check for escaping slots. */
unsigned pointer_follow(struct pointer_tracker *tracker, const struct pointer_source *source)
{
	size_t stored = tracker->stored.count;
	bool used_stack = false;
	unsigned uses = walk_from(tracker, source, false, &used_stack);

	if (!used_stack || (!(uses & USE_READ) && tracker->stored.count == stored))
		return uses;
	tracker->stored.count = stored;
	return walk_from(tracker, source, true, &used_stack);
}

void pointer_tracker_free(struct pointer_tracker *tracker)
{
	table_clear(&tracker->callees, NULL);
	vec_free(&tracker->visited);
	vec_free(&tracker->reads);
	vec_free(&tracker->loaded);
	vec_free(&tracker->stored);
}
