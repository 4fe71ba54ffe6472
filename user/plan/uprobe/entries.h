/*
 * Places entry probes. From a function's first instruction, the code that nothing else leads into
 * forms a tree, and any cut across that tree is passed exactly once a call. The cheapest cut is
 * chosen. A call to a function with entry probes of its own is free: that hit copies enough of the
 * stack to show the caller too, whose entry is then *implied*.
 */
#pragma once

#include "user/plan/planner.h"

/* For the current function: the cost of its best entry probes, and marking them. */
uint32_t entries_cost(struct planner *planner);
void entries_mark(struct planner *planner);

/* The current function's first node, behind any nops that cannot be probed. */
uint32_t entries_first(const struct planner *planner);

/* Once every function is planned: sizes the stack reads that find implied callers. */
void entries_link_implied(struct planner *planner);

/*
 * Whether a task at `address` is inside `function` but has yet to reach its entry probe. If so,
 * sets *depth as for a site.
 */
bool plan_before_entry(const struct plan *plan, uint32_t function, uint64_t address,
		       uint32_t *depth);
