/*
 * Finds function fragments. Compilers and post-link optimizers split a function, into hot and cold
 * code or down to single blocks, and may scatter the fragments. A fragment is never called. It is
 * known by its name, by starting inside a frame, or by how it is reached. Code that must belong
 * together is joined into groups, each with at most one member that is surely a function.
 */
#pragma once

#include "user/plan/analysis/graph_builder.h"

/* Sets FACT_FRAGMENT on each, and links it to the function that owns it. */
void fragments_find(struct graph_builder *builder);
