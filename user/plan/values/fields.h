/* A layout: the values to show for a function's entry or return, and the reads that they take. */
#pragma once

#include "arch/abi/recipe.h"
#include "user/store/values.h"
#include "user/symbols/demangle.h"
#include "user/symbols/dwarf/signature.h"

/* A string of this length or more is cut, as by uftrace, to end in dots there. */
#define STRING_LIMIT 98

struct layout_value {
	struct parameter parameter;
	uint8_t index; /* the N of argN, or 0 */
	bool hidden; /* only a condition asks for it */
	uint8_t first_read, read_count;
};

struct layout {
	struct recipe recipe;
	VEC(struct layout_value) fields;
	enum demangling demangling; /* of the symbols that pointers name */
};

/* Appends a value to a layout that began zeroed. One that the recipe has no room for is unknown. */
void layout_add(struct layout *layout, const struct parameter *parameter);
void layout_free(struct layout *layout);

/* Cuts a string that is too long, into room for STRING_LIMIT bytes and a NUL. */
void fields_shorten(struct value *value, char *room);

/* The field that shows argN, or NULL. */
struct layout_value *layout_field(struct layout *layout, unsigned index);

/* A result's has at most one read: of the first result register of its kind, never the stack. */
static inline const struct recipe *layout_recipe(const struct layout *layout)
{
	return &layout->recipe;
}

/* Names the function or variable at an address in the traced process, or gives NULL. */
struct symbolizer {
	const char *(*name)(void *context, uint64_t address);
	void *context;
};

/* Adds the values, given a reading for each read. A reading's text follows it in memory. */
void layout_render(const struct layout *layout, const struct reading *const *readings,
		   struct symbolizer symbolizer, struct value_builder *builder);
