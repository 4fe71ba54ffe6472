/* Spelling suggestions for a pattern that matches no function. */
#pragma once

#include "user/spec/pattern.h"
#include "user/store/catalog.h"
#include "user/symbols/demangle.h"

/*
 * " (did you mean `WORD`?)", where WORD is one of the catalog's functions, or an action that was
 * mistyped and so taken for a module. Empty if nothing is near. The caller frees it.
 */
char *suggest_for_pattern(const struct pattern *pattern, const struct catalog *catalog,
			  enum demangling demangling);
