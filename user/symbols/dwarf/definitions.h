/*
 * Finds the DWARF entry that defines a function. Where a compiler or a linker has folded several
 * functions into one, that is the entry with the name that is asked for.
 */
#pragma once

#include <elfutils/libdw.h>

#include "user/symbols/module.h"

struct definition {
	uint64_t address; /* as its DWARF has it; a folded function's is usually 0 */
	Dwarf_Die entry;
	uint32_t unit;
	bool is_fragment; /* the address is that of a fragment, not of the entry */
};

struct definition_query {
	uint64_t address;
	const char *symbol;
	bool has_aliases;
};

struct definitions;

/* Never fails. A unit is read when the first of its functions is asked for. */
struct definitions *definitions_open(const struct module *module);
void definitions_close(struct definitions *definitions);

/* NULL if there is none, or if it cannot be told which of several is meant. */
const struct definition *definitions_find(struct definitions *definitions,
					  struct definition_query query);

/* Its source file, or NULL. One inside the folder of its compilation is named relative to that. */
const char *definitions_source(struct definitions *definitions, struct definition_query query,
			       uint32_t *line);
