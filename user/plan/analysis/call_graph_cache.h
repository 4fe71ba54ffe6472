/* Keeps the call graphs of large modules on disk, one file for each build-id. */
#pragma once

#include "user/plan/analysis/call_graph.h"

/* As call_graph_build(). The cache is only a shortcut, so its errors are silent. */
void call_graph_build_cached(struct module *module, struct call_graph *call_graph);
