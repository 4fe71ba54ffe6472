/*
 * Decides which functions need probes: those that may be shown, and those that filters match on.
 * The depth that -D allows is passed down the call graph, from the functions where a graph starts.
 */
#pragma once

#include "user/plan/planner.h"

/* Sets the entry method of each function in the plan, and the values to read for it. */
void scope_choose(struct planner *planner);
