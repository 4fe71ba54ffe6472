#include "user/symbols/stack_walk.h"

/* Only a signal's frame may lead down the stack, and so into a circle. */
#define MAX_SIGNAL_FRAMES 256

static struct stack_frame frame_at(const struct walked_process *process, uint64_t address,
				   bool interrupted)
{
	struct stack_frame frame = { address, .interrupted = interrupted };

	frame.module = process->locate(process->context, address - !interrupted, &frame.bias);
	if (!frame.module)
		frame.bias = 0;
	return frame;
}

static struct scanner code_at(const struct stack_frame *frame, uint64_t back)
{
	return frame->module ? module_code(frame->module, frame->address - frame->bias - back) :
			       scanner_over(NULL, 0);
}

static bool is_signal_return(const struct walked_process *process, const struct stack_frame *frame)
{
	struct scanner code = code_at(frame, 0);

	return (frame->address && frame->address == process->signal_return) ||
	       arch_is_signal_return(code.at, scan_left(&code));
}

static void load(const struct walked_process *process, struct registers *registers, unsigned number,
		 uint64_t address)
{
	uint64_t word;

	if (frame_rules_read(process, address, &word))
		registers_set(registers, number, word);
}

/* By the kernel's layout, since not every C library describes this frame. */
static enum rule_outcome leave_signal(const struct walked_process *process,
				      struct stack_frame *frame, struct registers *caller)
{
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		load(process, caller, number, frame->sp + arch_signal_register_offset(number));
	frame->is_signal_return = true;
	return registers_get(caller, UNWIND_STACK_POINTER, &frame->cfa) &&
			       caller->known >> UNWIND_IP & 1 ?
		       RULE_APPLIED :
		       RULE_FAILED;
}

static enum bare_frame bare_frame_of(struct stack_frame *frame, uint64_t *above)
{
	uint64_t place = stack_frame_place(frame);
	struct scanner code = code_at(frame, 0);
	uint32_t index = frame->module ? module_function_at(frame->module, place) : NO_FUNCTION;

	if (index != NO_FUNCTION) {
		uint64_t start = frame->module->functions.items[index].address;

		code = module_code(frame->module, start);
		return arch_bare_frame(code.at, scan_left(&code),
				       frame->address - frame->bias - start, above);
	}
	if (frame->interrupted && scan_left(&code) &&
	    arch_stub_slot(code.at, scan_left(&code), place))
		return BARE_EMPTY;
	frame->unsure = true;
	return BARE_LINKED;
}

/* Code outside all modules cannot be checked, but only such code is taken to call more of it. */
static bool can_return_to(const struct walked_process *process, const struct stack_frame *frame,
			  uint64_t address)
{
	struct stack_frame caller = frame_at(process, address, false);
	struct scanner code = code_at(&caller, LONGEST_CALL);

	if (is_signal_return(process, &caller))
		return true;
	if (!caller.module)
		return !frame->module && address;
	return scan_left(&code) >= LONGEST_CALL &&
	       arch_follows_call(code.at + LONGEST_CALL, LONGEST_CALL);
}

static bool find_return(const struct walked_process *process, const struct registers *own,
			enum bare_frame kind, uint64_t base, uint64_t *address)
{
	if (kind != BARE_EMPTY)
		return frame_rules_read(process, base + RETURN_SLOT, address);
	return HAS_LINK_REGISTER ? registers_get(own, UNWIND_RETURN_ADDRESS, address) :
				   frame_rules_read(process, base, address);
}

static enum rule_outcome leave_bare(const struct walked_process *process, struct stack_frame *frame,
				    const struct registers *own, struct registers *caller)
{
	uint64_t base = frame->sp, above = 2 * (uint64_t)RETURN_SLOT, address;
	enum bare_frame kind = bare_frame_of(frame, &above);

	if (kind == BARE_UNKNOWN ||
	    (kind == BARE_LINKED && (!registers_get(own, UNWIND_FRAME_POINTER, &base) ||
				     base < frame->sp || base % RETURN_SLOT)))
		return RULE_FAILED;
	if (!find_return(process, own, kind, base, &address))
		return RULE_FAILED;
	address = arch_strip_signature(address);
	if (!can_return_to(process, frame, address))
		return RULE_FAILED;
	if (kind == BARE_LINKED)
		load(process, caller, UNWIND_FRAME_POINTER, base);
	else
		*caller = *own;
	frame->cfa = base + (kind == BARE_EMPTY ? PUSHED_SLOT : above);
	registers_set(caller, UNWIND_STACK_POINTER, frame->cfa);
	registers_set(caller, UNWIND_IP, address);
	return RULE_APPLIED;
}

static enum rule_outcome leave(const struct walked_process *process, struct stack_frame *frame,
			       const struct registers *own, struct registers *caller)
{
	enum rule_outcome outcome;

	if (is_signal_return(process, frame))
		return leave_signal(process, frame, caller);
	outcome = frame->module ? frame_rules_apply(process, frame, own, caller) : RULE_NONE;
	return outcome == RULE_NONE ? leave_bare(process, frame, own, caller) : outcome;
}

static struct stack_frame begin_frame(const struct walked_process *process, struct registers *own,
				      bool interrupted)
{
	uint64_t address = own->values[UNWIND_IP] - !interrupted;
	uint64_t sp = own->values[UNWIND_STACK_POINTER];
	struct stack_frame frame;

	if (process->leave_trampoline &&
	    process->leave_trampoline(process->context, &address,
				      &own->values[UNWIND_STACK_POINTER])) {
		own->values[UNWIND_IP] = address;
		interrupted = true;
		if (sp != own->values[UNWIND_STACK_POINTER] && HAS_LINK_REGISTER)
			load(process, own, UNWIND_RETURN_ADDRESS,
			     own->values[UNWIND_STACK_POINTER] - RETURN_SLOT);
	}
	frame = frame_at(process, own->values[UNWIND_IP], interrupted);
	frame.sp = own->values[UNWIND_STACK_POINTER];
	return frame;
}

/* A frame may take no stack, as vfork's does, but two in a row may not. */
static bool makes_progress(const struct stack_frame *frame, const struct registers *caller,
			   bool *was_empty)
{
	uint64_t sp = caller->values[UNWIND_STACK_POINTER], least = frame->sp + *was_empty;

	*was_empty = sp == frame->sp;
	return frame->is_signal_return || sp >= least;
}

static uint64_t signature_of(const struct registers *caller)
{
	uint64_t hash = 0;

	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		if (caller->known >> number & 1)
			hash = ((hash ^ hash >> 32) + caller->values[number]) * 0x9e3779b97f4a7c15;
	return hash;
}

bool stack_walk(const struct walked_process *process, const struct registers *registers,
		size_t limit, stack_frame_vec *frames)
{
	struct registers own = *registers;
	bool interrupted = true, was_empty = false;
	unsigned signals = 0;

	for (; limit && signals <= MAX_SIGNAL_FRAMES; limit--) {
		struct stack_frame frame = begin_frame(process, &own, interrupted);
		struct registers caller = { 0 };
		enum rule_outcome outcome = leave(process, &frame, &own, &caller);

		if (outcome == RULE_APPLIED && !makes_progress(&frame, &caller, &was_empty)) {
			outcome = RULE_FAILED;
			frame.cfa = 0;
		}
		frame.signature = signature_of(&caller);
		vec_push(frames, frame);
		if (outcome != RULE_APPLIED)
			return outcome == RULE_FIRST;
		if (!caller.values[UNWIND_IP] && !frame.is_signal_return)
			return true;
		interrupted = frame.is_signal_return;
		signals += interrupted;
		own = caller;
	}
	return false;
}
