/* A function with several names is matched by any, and shown by the one that was asked for. */
#pragma once

#include "user/plan/selection/selection.h"
#include "user/symbols/module.h"

/* What patterns are matched against. `shown` is the function's name, demangled. */
struct subject aliases_subject(const struct selection *selection, const struct module *module,
			       const struct function *function, const char *shown);

/* Swaps a function's name for an alias wherever the selection's patterns name that instead. */
void aliases_choose_names(struct module *module, struct selection *selection);
