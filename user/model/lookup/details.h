/*
 * The source lines, libraries, sites and aliases of a catalog's functions. What the recording lacks
 * is read on demand from the module's file, if that still has the same build id.
 */
#pragma once

#include "user/spec/pattern.h"
#include "user/store/catalog.h"
#include "user/symbols/demangle.h"

struct details;

struct detail {
	const char *text; /* printable; NULL if nothing is known */
	uint32_t number;
};

/* The catalog's modules and functions may grow afterwards. */
struct details *details_create(const struct catalog *catalog);
void details_free(struct details *details);

struct detail details_find(struct details *details, uint32_t function, enum detail_kind kind);

/* What patterns are matched against. `shown` is the function's name, demangled. */
struct subject details_subject(struct details *details, uint32_t function, const char *shown,
			       enum demangling demangling);

/*
 * Where a function's source file is on this machine, or NULL. A relative name is tried in the
 * folder of its compilation, in the current one, and in those above its module. The caller frees
 * it.
 */
char *details_source_path(struct details *details, uint32_t function);

/* Adds the source lines of the catalog's functions to it, from the number `first` on. */
void details_add_sources(struct catalog *catalog, uint32_t first);
