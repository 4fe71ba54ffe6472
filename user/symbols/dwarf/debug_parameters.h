/* Finds the places of a function's parameters, also where the compiler has changed them. */
#pragma once

#include "user/symbols/dwarf/debug_types.h"
#include "user/symbols/dwarf/value_origins.h"

struct debug_function {
	Dwarf_Die entry;
	uint64_t address; /* of its first instruction, in DWARF's terms */
	bool is_clone; /* its symbol says that it may not be called as it was declared */
	const struct module *module;
	const struct function *symbol;
	struct origins_calls *calls;
};

/* Fills a zeroed signature. A value whose place is in doubt gets none. */
void debug_parameters_read(struct debug_types *types, struct debug_function *function,
			   struct signature *signature);
