/*
 * Compilers and optimizers split a function into parts, down to single blocks, and may scatter
 * them. A part is never called. It shows itself by its name, by starting inside a frame, or by how
 * it is reached. Stretches that must belong together are joined into groups, and each group has at
 * most one member that is surely a function.
 */
#pragma once

#include "user/plan/analysis/graph_builder.h"

/* Sets FACT_FRAGMENT on each, and links it to the function that owns it. */
void fragments_find(struct graph_builder *builder);
