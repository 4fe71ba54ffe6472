/* Makes up a program's module and plan. No code is behind them, so the plan lists every call. */
#include <fcntl.h>

#include "tests/replay/simulator/simulator.h"
#include "user/base/text.h"
#include "user/symbols/module_open.h"

#define FIRST_ADDRESS 0x1000

static uint64_t frame_sizes[FUNCTIONS];

uint64_t code_address(uint32_t function, uint64_t offset)
{
	return FIRST_ADDRESS + (uint64_t)function * FUNCTION_BYTES + offset;
}

/* With its return address. */
uint64_t code_frame_size(uint32_t function)
{
	return frame_sizes[function];
}

const struct planned_function *code_plan(uint32_t function)
{
	return &simulation.program->plan->functions[function];
}

struct return_point *code_call(uint32_t function, uint32_t call)
{
	return &simulation.program->plan->returns.items[function * CALLS + call];
}

const struct return_point *code_return_point(uint64_t return_address)
{
	return vec_find(&simulation.program->plan->returns, return_address - BIAS);
}

/* The first call of some functions comes before anything else, and its probe stands for both. */
static void plan_calls(struct plan *plan, uint32_t function)
{
	for (uint32_t call = 0; call < CALLS; call++) {
		struct return_point point = { code_address(function, 0x10 + call * 0x10), function,
					      NO_FUNCTION };

		if (simulation.method != HOOKS && !one_in(6))
			point.flags = RETURN_COVERED;
		if (!call && simulation.method == PLANNED_PROBES && function > FUNCTIONS / 2 &&
		    one_in(2)) {
			point.callee = 1 + choose(function - 1);
			plan->functions[point.callee].tail_calls = false;
			point.depth = frame_sizes[function] / RETURN_SLOT - 1;
			point.flags |= RETURN_IMPLIES_ENTRY;
		}
		vec_push(&plan->returns, point);
	}
}

/* A hit has room for only so many callers. */
static void limit_implied_entries(struct plan *plan)
{
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		struct return_point *point = &plan->returns.items[(size_t)i * CALLS];

		if (point->flags & RETURN_IMPLIES_ENTRY &&
		    code_call(point->callee, 0)->flags & RETURN_IMPLIES_ENTRY &&
		    code_call(code_call(point->callee, 0)->callee, 0)->flags & RETURN_IMPLIES_ENTRY)
			*point = (struct return_point){ point->address, i, NO_FUNCTION,
							.flags = RETURN_COVERED };
	}
}

static struct binary *add_binary(struct module *module)
{
	struct binary *binary = allocate(struct binary);

	binary->module = module;
	vec_push(&simulation.recorder.binaries.all, binary);
	return binary;
}

void code_create(void)
{
	struct module *module = allocate(struct module), *library = NULL;
	struct plan *plan = allocate(struct plan);

	*module = (struct module){ text_copy("/program"),  "program",
				   text_copy(""),	   -1,
				   .own_count = FUNCTIONS, .functions_loaded = true };
	*plan = (struct plan){ module, allocate_array(struct planned_function, FUNCTIONS),
			       .is_separable = simulation.method == SEPARABLE_PROBES };
	simulation.program = add_binary(module);
	simulation.program->plan = plan;
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		frame_sizes[i] = 16 * (1 + choose(4));
		vec_push(&module->functions,
			 { code_address(i, 0), text_format("f%u", i), .size = FUNCTION_BYTES });
		plan->functions[i] =
			(struct planned_function){ .owner = i,
						   ENTRY_OWN,
						   .selected = true,
						   .tail_calls = i > ROOTS && one_in(4),
						   .reentered = true,
						   .switches_stacks =
							   i == SWAP && simulation.has_fibers,
						   .exposed = true };
		vec_push(&plan->sites, { code_address(i, 0), i, NO_FUNCTION, SITE_ENTRY });
		plan_calls(plan, i);
	}
	limit_implied_entries(plan);
	binaries_add_to_catalog(&simulation.recorder.binaries, simulation.program);
	if (module_open(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "/library", &library))
		abort();
	simulation.library = add_binary(library);
}

void code_load(struct process *process)
{
	struct address_space *space = &process->space;

	vec_push(&space->mappings,
		 { BIAS, BIAS + code_address(FUNCTIONS, 0), BIAS, 1, simulation.program });
	vec_push(&space->mappings, { UNTRACED_CODE, UNTRACED_CODE + 0x1000 });
	vec_push(&space->mappings, { LIBRARY, LIBRARY + 0x1000, LIBRARY, 2, simulation.library });
	space->signal_return = SIGNAL_RETURN;
}
