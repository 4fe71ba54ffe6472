/*
 * Places exit probes. Any hit shows which frames have ended, so a return needs no probe of its own
 * if every path from it soon meets another. Probes go on the remaining paths: as late as possible,
 * so that few returns reach them, but before any other path joins, so that nothing else hits them.
 */
#pragma once

#include "user/plan/planner.h"

/* Marks the probes that see the current function's callees return. */
void exits_mark(struct planner *planner);
