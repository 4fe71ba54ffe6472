/* Chooses the engine that suits a program, the options and what this user may do. */
#pragma once

#include "user/record/engines/engine.h"

/* Settles the selection's engine for a program that is to be launched. */
int engine_choose(struct selection *selection, struct module *module);

/* Whether a launched program with so many functions to trace should have hooks. Says so if it is.
 */
bool engine_gives_way(const struct selection *selection, const struct module *module,
		      size_t traced);
const struct engine_type *engine_type_of(const struct selection *selection);
