/* Library functions that read through some of their arguments, which count from 0. */
#pragma once

#include "user/symbols/module.h"

struct memory_function {
	const char *const *names;
	uint8_t pointers; /* one bit for each such argument */
	uint8_t size; /* the argument that says how many bytes, or 0 */
	bool gathers; /* they point to structures that hold the addresses */
};

/* NULL for any other function. */
const struct memory_function *memory_function_find(const struct function *function);
