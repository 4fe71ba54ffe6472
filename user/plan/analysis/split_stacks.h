/* Finds the functions that were compiled with -fsplit-stack, and __morestack with its helpers. */
#pragma once

#include "user/plan/analysis/graph_builder.h"

void split_stacks_find(struct graph_builder *builder);
