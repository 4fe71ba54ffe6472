/* DWARF's types, reduced to how a value is passed and shown. */
#pragma once

#include "user/base/table.h"
#include "user/symbols/dwarf/debug_entries.h"
#include "user/symbols/dwarf/signature.h"

enum passing {
	PASSING_UNKNOWN, /* the type is only declared, or strange */
	PASSING_BY_VALUE,
	PASSING_BY_ADDRESS, /* of a copy that the caller makes */
};

struct debug_type {
	struct parameter shown; /* without a place */
	struct shape shape;
	enum passing passing;
	bool is_aggregate;
};

/* Remembers the types that were asked for. It starts zeroed. */
struct debug_types {
	struct table known;
};

/* The type of a parameter, member or function; NULL for void. It lasts as long as `types`. */
const struct debug_type *debug_types_of(struct debug_types *types, Dwarf_Die *entry);
void debug_types_free(struct debug_types *types);
