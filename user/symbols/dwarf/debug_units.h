/*
 * The compilation units of a module's DWARF, wherever they are kept: in the file, its debug file,
 * .dwo files or a package of those. What is there but cannot be read is told to the user, once.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "user/symbols/module.h"

struct debug_unit {
	Dwarf_Die head; /* has the addresses and the line table; for a split unit, its skeleton */
	bool is_split;
};

struct debug_unit_range {
	uint64_t start, end;
	struct debug_unit *unit;
};

struct debug_units {
	const struct module *module;
	Dwarf_Addr bias; /* an address in the module, less that in its DWARF */
	VEC(struct debug_unit) all;

	VEC(struct debug_unit_range) ranges;
	Dwfl *session;
	Dwfl_Module *found;
	struct dwarf_package *package;
	bool has_sought_package;
};

/* Never fails: a module without DWARF has no units. */
void debug_units_open(struct debug_units *units, const struct module *module);
void debug_units_close(struct debug_units *units);

/* A unit that has code at an address of the DWARF's, or NULL. */
struct debug_unit *debug_units_at(const struct debug_units *units, uint64_t address);

/* Finds the entry whose children describe the unit. */
bool debug_units_root(struct debug_units *units, struct debug_unit *unit, Dwarf_Die *root);

/* For a reader of entries that has met damage. */
void debug_units_report_damage(const struct debug_units *units);

/* While `holds` is set, as under a pager, warnings are queued and printed only afterwards. */
void debug_units_hold_notices(bool holds);
