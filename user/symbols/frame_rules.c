#include "user/symbols/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "user/symbols/call_frames.h"

#define MOST_CACHED_RULES 16384

/* What compilers nearly always say: each register is as it was, or saved near the frame address. */
struct plain_rules {
	int32_t cfa_offset, offsets[UNWIND_REGISTERS];
	uint64_t saved, preserved; /* a bit for each register */
	uint8_t cfa_register, return_column;
};

/* DWARF's stack machine, without the branches and rare operations that no compiler uses here. */
struct machine {
	const struct walked_process *process;
	const struct registers *registers;
	uint64_t cfa;
	uint64_t stack[16];
	size_t depth;
	bool failed;
};

bool frame_rules_read(const struct walked_process *process, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - process->stack_address;

	if (offset >= process->stack_size || process->stack_size - offset < sizeof(*word))
		return process->read && process->read(process->context, address, word);
	memcpy(word, (const char *)process->stack + offset, sizeof(*word));
	return true;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == ARRAY_SIZE(machine->stack))
		machine->failed = true;
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->depth ? machine->stack[--machine->depth] : 0;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	machine->failed |= !registers_get(machine->registers, number, &value);
	push(machine, value + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
	uint64_t address = pop(machine), word = 0;

	machine->failed = machine->failed || !frame_rules_read(machine->process, address, &word);
	push(machine, size < sizeof(word) ? word & ((1ULL << 8 * size) - 1) : word);
}

static void repeat_top(struct machine *machine)
{
	uint64_t top = pop(machine);

	push(machine, top);
	push(machine, top);
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		push(machine, op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		push(machine, op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		push_register(machine, op->atom - DW_OP_breg0, op->number);
	else if (op->atom == DW_OP_bregx)
		push_register(machine, op->number, op->number2);
	else if (op->atom == DW_OP_regx)
		push_register(machine, op->number, 0);
	else if (op->atom == DW_OP_call_frame_cfa)
		push(machine, machine->cfa);
	else if (op->atom == DW_OP_plus_uconst)
		push(machine, pop(machine) + op->number);
	else if (op->atom == DW_OP_deref)
		dereference(machine, sizeof(uint64_t));
	else if (op->atom == DW_OP_deref_size)
		dereference(machine, op->number);
	else if (op->atom == DW_OP_dup)
		repeat_top(machine);
	else if (op->atom == DW_OP_drop)
		pop(machine);
	else if (op->atom != DW_OP_stack_value && op->atom != DW_OP_nop)
		push(machine, combine(machine, op->atom));
}

static bool evaluate(struct machine machine, const Dwarf_Op *ops, size_t count, bool is_address,
		     uint64_t *value)
{
	for (size_t i = 0; i < count && !machine.failed; i++)
		execute(&machine, &ops[i]);
	if (is_address)
		dereference(&machine, sizeof(*value));
	*value = pop(&machine);
	return !machine.failed;
}

/* Returns false if the rules say that the register has no value in the caller. */
static bool restore(const struct machine *machine, Dwarf_Frame *rules, unsigned number,
		    struct registers *caller)
{
	Dwarf_Op room[3], *ops;
	uint64_t value;
	size_t count;

	if (dwarf_frame_register(rules, (int)number, room, &ops, &count))
		return true;
	/* libdw's defaults call some preserved registers undefined, and others preserved. */
	if (!count) {
		if (arch_unwind_preserves(number) &&
		    registers_get(machine->registers, number, &value))
			registers_set(caller, number, value);
		return !ops;
	}
	if (evaluate(*machine, ops, count,
		     ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx,
		     &value))
		registers_set(caller, number, value);
	return true;
}

static enum rule_outcome apply(struct machine *machine, Dwarf_Frame *rules,
			       struct stack_frame *frame, struct registers *caller)
{
	Dwarf_Op *ops;
	size_t count;
	int column = dwarf_frame_info(rules, NULL, NULL, &frame->is_signal_return);
	uint64_t address;

	if ((column != UNWIND_RETURN_ADDRESS && column != UNWIND_IP) ||
	    dwarf_frame_cfa(rules, &ops, &count) ||
	    !evaluate(*machine, ops, count, false, &machine->cfa))
		return RULE_FAILED;
	frame->cfa = machine->cfa;
	registers_set(caller, UNWIND_STACK_POINTER, frame->cfa);
	for (unsigned number = 0; number < UNWIND_IP; number++)
		restore(machine, rules, number, caller);
	if (!restore(machine, rules, column, caller))
		return RULE_FIRST;
	if (!registers_get(caller, column, &address))
		return RULE_FAILED;
	registers_set(caller, UNWIND_IP, arch_strip_signature(address));
	return RULE_APPLIED;
}

static bool add_plain_rule(Dwarf_Frame *rules, unsigned number, struct plain_rules *plain)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, (int)number, room, &ops, &count))
		return false;
	if (!count) {
		plain->preserved |= (uint64_t)arch_unwind_preserves(number) << number;
		return number != plain->return_column || !ops;
	}
	if (ops->atom != DW_OP_call_frame_cfa || count > 2)
		return false;
	if (number == UNWIND_STACK_POINTER)
		return count == 2 && ops[1].atom == DW_OP_stack_value;
	plain->saved |= 1ULL << number;
	plain->offsets[number] = count == 2 ? (int32_t)ops[1].number : 0;
	return count == 1 || (ops[1].atom == DW_OP_plus_uconst &&
			      (int64_t)ops[1].number == plain->offsets[number]);
}

static bool make_plain(Dwarf_Frame *rules, struct plain_rules *plain)
{
	bool is_signal_return;
	int column = dwarf_frame_info(rules, NULL, NULL, &is_signal_return);
	Dwarf_Op *ops;
	size_t count;

	if (column != UNWIND_RETURN_ADDRESS || is_signal_return ||
	    dwarf_frame_cfa(rules, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= UNWIND_REGISTERS || (int64_t)ops->number2 != (int32_t)ops->number2)
		return false;
	*plain = (struct plain_rules){ (int32_t)ops->number2, .cfa_register = ops->number, column };
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if ((number != UNWIND_IP || column == UNWIND_IP) &&
		    !add_plain_rule(rules, number, plain))
			return false;
	return true;
}

static enum rule_outcome apply_plain(const struct walked_process *process,
				     const struct plain_rules *rules, struct stack_frame *frame,
				     const struct registers *own, struct registers *caller)
{
	uint64_t value;

	if (!registers_get(own, rules->cfa_register, &value))
		return RULE_FAILED;
	frame->cfa = value + rules->cfa_offset;
	*caller = *own;
	caller->known &= rules->preserved;
	registers_set(caller, UNWIND_STACK_POINTER, frame->cfa);
	for (uint64_t left = rules->saved; left; left &= left - 1) {
		unsigned number = __builtin_ctzll(left);

		if (frame_rules_read(process, frame->cfa + rules->offsets[number], &value))
			registers_set(caller, number, value);
	}
	if (!registers_get(caller, rules->return_column, &value))
		return RULE_FAILED;
	registers_set(caller, UNWIND_IP, arch_strip_signature(value));
	return RULE_APPLIED;
}

static void keep_if_plain(struct module *module, uint64_t address, Dwarf_Frame *rules)
{
	struct plain_rules plain;

	if (!make_plain(rules, &plain))
		return;
	if (module->frame_rules.count == MOST_CACHED_RULES)
		table_clear(&module->frame_rules, free);
	table_put(&module->frame_rules, address, duplicate(&plain, sizeof(plain)));
}

/* Samples meet the same return addresses again and again, and libdw takes microseconds for one. */
enum rule_outcome frame_rules_apply(const struct walked_process *process, struct stack_frame *frame,
				    const struct registers *own, struct registers *caller)
{
	uint64_t address = stack_frame_place(frame);
	const struct plain_rules *plain = table_get(&frame->module->frame_rules, address);
	enum rule_outcome outcome;
	Dwarf_Frame *rules;

	if (plain)
		return apply_plain(process, plain, frame, own, caller);
	rules = call_frames_rules(frame->module, address) ?:
			call_frames_debug_rules(frame->module, address);
	if (!rules)
		return RULE_NONE;
	outcome = apply(&(struct machine){ process, own }, rules, frame, caller);
	keep_if_plain(frame->module, address, rules);
	free(rules);
	return outcome;
}
