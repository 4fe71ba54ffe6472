/*
 * Where a function's values were passed, by its code and not by a calling convention: follows what
 * its first instructions copy, up to the place and time at which debug information has a value.
 */
#pragma once

#include "arch/convention.h"
#include "arch/moves.h"
#include "user/symbols/module.h"

/* Stands for a register that holds the canonical frame address. */
#define ORIGINS_FRAME (MOVE_REGISTERS + 1)

struct value_location {
	struct storage storage;
	uint64_t address; /* of the instruction before which it is there; 0 for the first store */
	uint32_t size;
};

/* False if the search did not get there. The place is unknown for a value that was not passed. */
bool origins_find(const struct module *module, const struct function *function,
		  struct value_location location, struct place *place);

struct direct_call {
	uint64_t callee, next; /* the latter is 0 for a jump */
};

/* It starts zeroed, and is filled when first used. */
struct origins_calls {
	VEC(struct direct_call) calls;
	bool is_filled;
};

/* Whether it is called by name, and no caller is seen to read its result. */
bool origins_result_may_be_dropped(struct origins_calls *calls, const struct module *module,
				   const struct function *function, bool is_real);
