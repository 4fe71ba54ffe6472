/*
 * Which functions need probes: those that may be shown, and those that decide what else is. Levels
 * of depth are handed down the call graph, from the functions where a graph can start.
 */
#pragma once

#include "user/plan/planner.h"

/* Sets the entry method of each function in the plan, and the values to read for it. */
void scope_choose(struct planner *planner);
