/* The names that a catalog's functions are shown under. Each is demangled when first asked for. */
#pragma once

#include "user/store/catalog.h"
#include "user/symbols/demangle.h"

struct function_name {
	char *text; /* printable */
	size_t length;
	uint32_t first; /* the function that was first asked for under this name */
};

struct function_names {
	const struct catalog *catalog;
	enum demangling demangling;
	struct function_name *names;
	size_t count;
	struct text_set firsts;
};

void function_names_init(struct function_names *names, const struct catalog *catalog,
			 enum demangling demangling);
void function_names_free(struct function_names *names);

/* To be called when the catalog has gained functions. */
void function_names_grow(struct function_names *names);

/* Whether it is FILE+0xADDRESS, as a function that has no symbol is called. */
bool symbol_is_unnamed(const char *symbol);

/* The slow path of function_names_get(). */
void function_names_fill(struct function_names *names, uint32_t function);

static inline const struct function_name *function_names_get(struct function_names *names,
							     uint32_t function)
{
	if (!names->names[function].text)
		function_names_fill(names, function);
	return &names->names[function];
}
