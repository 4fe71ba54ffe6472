/* Decodes all of a module's code once, to find its call graph. */
#pragma once

#include "user/plan/analysis/call_graph.h"

/* Builds the call graph of a module whose functions are loaded. */
void call_graph_build(struct module *module, struct call_graph *call_graph);
