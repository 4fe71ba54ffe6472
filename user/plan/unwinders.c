#include "user/plan/unwinders.h"

#include "arch/convention.h"
#include "arch/steps.h"
#include "arch/unwinding.h"
#include "bpf/abi.h"
#include "user/base/text.h"
#include "user/plan/analysis/decode.h"

/* A probe is put off by at most this many instructions. */
#define REACH 4

static const struct {
	const char *name;
	enum intercept step;
} named_functions[] = {
	{ "_Unwind_Backtrace", INTERCEPT_WALK },
	{ "__cxa_throw", INTERCEPT_THROW },
	{ "__cxa_rethrow", INTERCEPT_RETHROW },
	{ "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE", INTERCEPT_RETHROW },
	{ "_ZSt17rethrow_exceptionSt13exception_ptr", INTERCEPT_RETHROW },
	{ "_Unwind_RaiseException", INTERCEPT_RAISE },
	{ "_Unwind_ForcedUnwind", INTERCEPT_FORCE },
	{ "unw_resume", INTERCEPT_RESUME },
	{ "__unw_resume", INTERCEPT_RESUME },
	{ "__cxa_begin_catch", INTERCEPT_CATCH },
};

static bool uses_other_unwinder(const struct module *module)
{
	return module_imports_any(module, TEXT_LIST("_Unwind_Resume"));
}

static bool is_runtime(const struct module *module)
{
	return text_is_any(module->name, "libgcc_s.so*", "libstdc++.so*", "libc++.so*",
			   "libc++abi.so*", "libunwind.so*");
}

bool unwinders_may_be_in(const struct module *module)
{
	GElf_Shdr header;

	return is_runtime(module) ||
	       (module_section(module, ".gcc_except_table", &header) &&
		!uses_other_unwinder(module) && !text_starts_with(module->name, "libc.so"));
}

static void add_function(struct unwinder *unwinder, uint32_t function, enum intercept step)
{
	for (size_t i = 0; i < unwinder->count; i++)
		if (unwinder->functions[i].function == function)
			return;
	if (function != NO_FUNCTION && unwinder->count < MOST_UNWINDER_FUNCTIONS)
		unwinder->functions[unwinder->count++] =
			(struct unwinder_function){ function, step };
}

static bool does_nothing(const struct module *module, uint64_t address)
{
	struct instruction insn;

	for (int steps = 0; steps < REACH; steps++, address += insn.length) {
		decode_instruction(module, address, &insn);
		if (insn.kind != INSN_PLAIN || insn.written || insn.stack_growth)
			break;
	}
	return insn.kind == INSN_RETURN;
}

static struct instruction find_empty_call(const struct module *module,
					  const struct function *function)
{
	struct instruction insn;

	for (uint32_t at = 0; at < function->size; at += insn.length) {
		decode_instruction(module, function->address + at, &insn);
		if (insn.kind == INSN_CALL && !(insn.flags & INSN_INDIRECT) &&
		    does_nothing(module, insn.target))
			return insn;
	}
	return (struct instruction){ 0 };
}

/*
 * Just before libgcc jumps to a handler, it passes the handler's stack pointer to an empty
 * function, for debuggers. That has no symbol once stripped, but it is the last one called before
 * the jump; or, where the jump is part of an epilogue that other paths share, the only empty one.
 */
static bool add_landing(const struct module *module, const struct function *function, uint64_t jump,
			struct unwinder *unwinder)
{
	struct instruction insn, call = { 0 };
	uint64_t address = function->address;

	for (; address < jump; address += insn.length) {
		decode_instruction(module, address, &insn);
		if (insn.kind == INSN_CALL && !(insn.flags & INSN_INDIRECT))
			call = insn;
	}
	if (address != jump)
		return false;
	if (HAS_LINK_REGISTER)
		call = find_empty_call(module, function);
	if (!call.address || !does_nothing(module, call.target) ||
	    unwinder->landing_count == MOST_UNWINDER_FUNCTIONS)
		return false;
	add_function(unwinder, module_function_at(module, call.target), INTERCEPT_LAND);
	unwinder->landings[unwinder->landing_count++] = call.address;
	return true;
}

/* The first two functions with such a jump raise an exception, and force an unwind. */
static void find_landings(const struct module *module, const struct segment *segment,
			  struct unwinder *unwinder)
{
	struct scanner code = module_code(module, segment->address);

	for (const uint8_t *at = code.at;
	     at < code.end && (at = arch_find_handler_jump(at, code.end - at)); at++) {
		uint64_t jump = segment->address + (at - code.at);
		uint32_t index = module_function_at(module, jump);

		if (index != NO_FUNCTION &&
		    add_landing(module, &module->functions.items[index], jump, unwinder) &&
		    unwinder->landing_count <= 2 &&
		    module->functions.items[index].flags & FUNCTION_UNNAMED)
			add_function(unwinder, index,
				     unwinder->landing_count == 1 ? INTERCEPT_RAISE :
								    INTERCEPT_FORCE);
	}
}

/* The C library has functions of these names too, which only pass the call on. */
void unwinders_find(const struct module *module, struct unwinder *unwinder)
{
	*unwinder = (struct unwinder){ 0 };
	if (text_starts_with(module->name, "libc.so"))
		return;
	for (uint32_t i = 0; i < module->own_count; i++) {
		const char *name = module->functions.items[i].name;

		for (size_t j = 0; j < ARRAY_SIZE(named_functions); j++)
			if (!strcmp(name, named_functions[j].name))
				add_function(unwinder, i, named_functions[j].step);
	}
	if (is_runtime(module) || !uses_other_unwinder(module))
		vec_each(segment, &module->segments)
			find_landings(module, segment, unwinder);
}

bool unwinders_lands_in(const struct module *module, const struct unwinder *unwinder,
			uint64_t address)
{
	uint32_t function = module_function_at(module, address);

	for (size_t i = 0; i < unwinder->landing_count; i++)
		if (module_function_at(module, unwinder->landings[i]) == function)
			return true;
	return false;
}

static void add_site(site_vec *sites, const struct instruction *insn, uint32_t function,
		     enum intercept step)
{
	if (insn->probe != PROBE_REFUSED)
		vec_push(sites, { insn->address, function, step, SITE_POINTER,
				  .words = function == NO_FUNCTION ? 0 : MAX_HIT_WORDS, insn->probe,
				  insn->length,
				  .lowers_stack = HAS_LINK_REGISTER && function != NO_FUNCTION });
}

/* The first instruction that the kernel emulates, if the stack and the value last until then. */
static struct instruction cheapest_start(const struct module *module, uint64_t address,
					 enum intercept step)
{
	uint32_t needed = 1U << arch_integer_place(step_value_of(step).argument + 1).index;
	struct instruction first, insn;

	decode_instruction(module, address, &first);
	insn = first;
	for (int steps = 0; steps < REACH && insn.probe != PROBE_EMULATED; steps++) {
		if (insn.kind != INSN_PLAIN || insn.stack_growth || insn.written & needed ||
		    insn.flags & INSN_STACK_UNKNOWN)
			break;
		decode_instruction(module, insn.address + insn.length, &insn);
	}
	return insn.probe == PROBE_EMULATED ? insn : first;
}

void unwinders_list_sites(const struct module *module, const struct unwinder *unwinder,
			  site_vec *sites)
{
	struct instruction insn;

	for (size_t i = 0; i < unwinder->count; i++) {
		const struct unwinder_function *each = &unwinder->functions[i];

		if (each->step == INTERCEPT_WALK || each->step == INTERCEPT_LAND ||
		    each->step == INTERCEPT_CATCH)
			continue;
		insn = cheapest_start(module, module->functions.items[each->function].address,
				      each->step);
		add_site(sites, &insn, each->function, each->step);
	}
	for (size_t i = 0; i < unwinder->landing_count; i++) {
		decode_instruction(module, unwinder->landings[i], &insn);
		add_site(sites, &insn, NO_FUNCTION, INTERCEPT_LAND);
	}
}
