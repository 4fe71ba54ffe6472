/* Rust's calling convention is unspecified, so each parameter is traced back through the code. */
#pragma once

#include "user/symbols/dwarf/debug_function.h"

/* Appends a parameter, given its entry in the function's code, or NULL if it has none. */
void debug_rust_add_parameter(struct debug_function *function, Dwarf_Die *entry,
			      struct parameter parameter, parameter_vec *parameters);

/* Once all are there: takes the places from those that cannot have been passed where they seem. */
void debug_rust_check_places(parameter_vec *parameters);

struct place debug_rust_result_place(struct debug_function *function,
				     const struct parameter *result);
