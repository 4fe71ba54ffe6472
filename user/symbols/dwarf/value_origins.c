#include "user/symbols/dwarf/value_origins.h"

#define MOST_STEPS 600
#define MOST_BRANCHES 16
#define MOST_SLOTS 96
#define STEPS_BEHIND_CALL 24
#define MOST_CALLERS 16

/* After the stack has been realigned, it is taken to be this much further from the arguments. */
#define FAR_AWAY (1LL << 32)

/* What a register or a piece of the stack holds. A zeroed one holds nothing of interest. */
struct content {
	struct place origin;
	uint8_t size;
	bool is_address; /* of the stack, at this offset from the return address */
	int64_t offset;
};

struct slot {
	int64_t offset;
	uint8_t size;
	struct content content;
};

struct machine {
	struct content registers[ORIGINS_FRAME + 1];
	struct slot slots[MOST_SLOTS]; /* oldest first */
	size_t slot_count;
};

struct search {
	const struct module *module;
	const struct function *function;
	struct value_location wanted;
	struct table visited;
	struct content found;
};

static bool decode(const struct module *module, uint64_t address, struct instruction *insn,
		   struct move *move)
{
	struct scanner code = module_code(module, address);

	if (!scan_left(&code) || !arch_decode_move(code.at, scan_left(&code), move))
		return false;
	arch_decode(code.at, scan_left(&code), address, insn);
	return insn->length;
}

static struct content address_of(const struct machine *machine, struct storage storage)
{
	struct content address = machine->registers[storage.reg];

	address.offset += storage.offset;
	return storage.in_memory && address.is_address ? address : (struct content){ 0 };
}

static struct content content_of(const struct machine *machine, struct storage storage)
{
	struct content address = address_of(machine, storage);

	if (!address.is_address)
		return storage.in_memory ? address : machine->registers[storage.reg];
	for (const struct slot *slot = machine->slots + machine->slot_count;
	     slot-- > machine->slots;)
		if (address.offset >= slot->offset && address.offset < slot->offset + slot->size)
			return address.offset == slot->offset ? slot->content :
								(struct content){ 0 };
	return (struct content){ arch_entry_stack_place(address.offset), sizeof(uint64_t) };
}

static struct content moved_by(const struct machine *machine, const struct move *move)
{
	struct content content = { 0 };

	if (move->kind == MOVE_ADDRESS)
		return address_of(machine, move->from);
	if (move->kind == MOVE_COPY)
		content = content_of(machine, move->from);
	content.size = content.size < move->size ? content.size : move->size;
	content.is_address &= move->size == sizeof(uint64_t);
	return content;
}

static void execute(struct machine *machine, const struct instruction *insn,
		    const struct move *move)
{
	struct content *pointer = &machine->registers[UNWIND_STACK_POINTER], stack = *pointer;
	struct content content = moved_by(machine, move), target = address_of(machine, move->to);

	for (unsigned reg = 0; reg < MOVE_REGISTERS; reg++)
		if (move->written >> reg & 1)
			machine->registers[reg] = (struct content){ 0 };
	if (target.is_address)
		machine->slots[machine->slot_count++] =
			(struct slot){ target.offset, move->size, content };
	else if (!move->to.in_memory && move->to.reg < MOVE_REGISTERS)
		machine->registers[move->to.reg] = content;
	*pointer = stack;
	pointer->offset -= insn->flags & INSN_STACK_UNKNOWN ? FAR_AWAY : insn->stack_growth;
}

static bool is_found(struct search *search, const struct machine *machine, uint64_t address,
		     const struct move *move)
{
	struct content wanted = address_of(machine, search->wanted.storage);
	struct content target = address_of(machine, move->to);

	if (address == search->wanted.address) {
		search->found = content_of(machine, search->wanted.storage);
		return true;
	}
	if (search->wanted.address || !wanted.is_address || !target.is_address ||
	    wanted.offset < target.offset || wanted.offset >= target.offset + move->size)
		return false;
	if (wanted.offset == target.offset)
		search->found = moved_by(machine, move);
	return true;
}

static bool may_visit(struct search *search, const struct machine *machine, uint64_t address)
{
	if (address - search->function->address >= search->function->size ||
	    machine->slot_count == MOST_SLOTS || search->visited.count == MOST_STEPS ||
	    table_get(&search->visited, address))
		return false;
	table_put(&search->visited, address, search);
	return true;
}

/* Any path from the entry will do, since the debug information holds for all. */
static bool walk(struct search *search, struct machine machine, uint64_t address, int branches)
{
	struct instruction insn;
	struct move move;

	while (may_visit(search, &machine, address) &&
	       decode(search->module, address, &insn, &move)) {
		if (is_found(search, &machine, address, &move))
			return true;
		if (insn.kind == INSN_RETURN || insn.kind == INSN_TRAP ||
		    (insn.kind == INSN_JUMP && insn.flags & INSN_INDIRECT))
			break;
		execute(&machine, &insn, &move);
		address += insn.length;
		if (insn.kind == INSN_BRANCH && branches &&
		    walk(search, machine, address, branches - 1))
			return true;
		if (insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP)
			address = insn.target;
	}
	return false;
}

bool origins_find(const struct module *module, const struct function *function,
		  struct value_location location, struct place *place)
{
	struct search search = { module, function, location };
	struct machine machine = { 0 };
	bool is_reached;

	for (unsigned reg = 0; reg < MOVE_REGISTERS; reg++)
		machine.registers[reg] =
			(struct content){ arch_dwarf_place(reg), sizeof(uint64_t) };
	machine.registers[UNWIND_STACK_POINTER] =
		(struct content){ .size = sizeof(uint64_t), .is_address = true };
	machine.registers[ORIGINS_FRAME] = (struct content){ .is_address = true, RETURN_SLOT };
	is_reached = walk(&search, machine, function->address, MOST_BRANCHES);
	table_clear(&search.visited, NULL);
	*place = search.found.size >= location.size ? search.found.origin : (struct place){ 0 };
	return is_reached;
}

static void list_calls(struct origins_calls *calls, const struct module *module)
{
	for (uint32_t i = 0; i < module->own_count; i++) {
		const struct function *function = &module->functions.items[i];
		struct scanner code = module_code(module, function->address);
		struct instruction insn = { .length = 1 };

		for (size_t at = 0; at < function->size && at < scan_left(&code) && insn.length;
		     at += insn.length) {
			arch_decode(code.at + at, scan_left(&code) - at, function->address + at,
				    &insn);
			if (insn.flags & INSN_INDIRECT || insn.kind < INSN_CALL)
				continue;
			if (insn.kind == INSN_CALL)
				vec_push(&calls->calls,
					 { insn.target, insn.address + insn.length });
			else if (insn.target - function->address >= function->size)
				vec_push(&calls->calls, { insn.target });
		}
	}
	vec_sort_by_key(&calls->calls);
	calls->is_filled = true;
}

static bool is_read_soon(const struct module *module, uint64_t address, unsigned reg)
{
	struct instruction insn;
	struct move move;

	for (int i = 0; i < STEPS_BEHIND_CALL && decode(module, address, &insn, &move); i++) {
		if (move.read >> reg & 1)
			return true;
		if (move.written >> reg & 1 || insn.flags & (INSN_INDIRECT | INSN_PADDING) ||
		    insn.kind == INSN_RETURN || insn.kind == INSN_TRAP)
			break;
		address = insn.kind == INSN_JUMP ? insn.target : address + insn.length;
	}
	return false;
}

bool origins_result_may_be_dropped(struct origins_calls *calls, const struct module *module,
				   const struct function *function, bool is_real)
{
	size_t first, end;

	if (!calls->is_filled)
		list_calls(calls, module);
	first = vec_rank(&calls->calls, function->address - 1);
	end = vec_rank(&calls->calls, function->address);
	for (size_t i = first; i < end && i < first + MOST_CALLERS; i++)
		if (is_read_soon(module, calls->calls.items[i].next,
				 is_real ? DWARF_FIRST_VECTOR : 0))
			return false;
	return first < end;
}
