/* The inside of a layout: the values to show, and the reads that they take. */
#pragma once

#include "user/plan/values/layouts.h"
#include "user/symbols/dwarf/signature.h"

/* A string of this length or more is cut, as by uftrace, to end in dots there. */
#define STRING_LIMIT 98

struct field {
	struct parameter parameter;
	uint8_t index; /* the N of argN, or 0 */
	bool hidden; /* only a condition asks for it */
	uint8_t first_read, read_count;
};

struct layout {
	struct recipe recipe;
	VEC(struct field) fields;
	enum demangling demangling; /* of the symbols that pointers name */
};

/* Appends a value to a layout that began zeroed. One that the recipe has no room for is unknown. */
void layout_add(struct layout *layout, const struct parameter *parameter);
void layout_free(struct layout *layout);

/* Cuts a string that is too long, into room for STRING_LIMIT bytes and a NUL. */
void fields_shorten(struct value *value, char *room);

/* The field that shows argN, or NULL. */
struct field *layout_field(struct layout *layout, unsigned index);
