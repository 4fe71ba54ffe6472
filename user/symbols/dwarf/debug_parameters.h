/* Finds the places of a function's parameters, also where the compiler has changed them. */
#pragma once

#include "user/symbols/dwarf/debug_function.h"

/* Fills a zeroed signature. A value whose place is in doubt gets none. */
void debug_parameters_read(struct debug_types *types, struct debug_function *function,
			   struct signature *signature);
