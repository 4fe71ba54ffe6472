/* A function whose parameters are being looked for: its DWARF entry and its code. */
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
