/* The pointers that a module stores in its data, and at times in its code. */
#pragma once

#include "user/base/range.h"
#include "user/symbols/module.h"

/* A place that holds an address. */
struct slot {
	uint64_t place, value;
};

typedef VEC(struct slot) slot_vec;

/* Fills the module's `relocated`. */
void relocations_find_in_code(struct module *module);

/* Whether the loader may write an operand that begins in these bytes of code. */
bool relocations_change_code(const struct module *module, uint64_t address, uint64_t size);

/* Visits the places that the loader fills with addresses in the module, but for packed ones. */
void relocations_each_pointer(const struct module *module,
			      void (*visit)(void *context, uint64_t place, uint64_t value),
			      void *context);

/* Appends the module's imports to its functions. `resolvers` gives the names of its IFUNCs. */
void relocations_load_imports(struct module *module, const struct table *resolvers);

/*
 * Appends every address in `text`, or at its end, that the data may hold. Where the file does not
 * mark its pointers, a number that only looks like one is included, unless it is both misaligned
 * and not a function's start.
 */
void relocations_code_pointers(const struct module *module, struct range text, slot_vec *pointers);
