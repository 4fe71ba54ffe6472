/* The names that a catalog's functions are shown under. Each is demangled when first asked for. */
#pragma once

#include "user/store/catalog.h"
#include "user/symbols/demangle.h"

struct function_name {
	char *text; /* printable */
	size_t length;
};

struct function_names {
	const struct catalog *catalog;
	enum demangling demangling;
	struct function_name *names;
	size_t count;
};

/* The catalog must not grow afterwards. */
void function_names_init(struct function_names *names, const struct catalog *catalog,
			 enum demangling demangling);
void function_names_free(struct function_names *names);

const struct function_name *function_names_get(struct function_names *names, uint32_t function);
