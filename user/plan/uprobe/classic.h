/* --probes=classic: a uprobe and a uretprobe on every function. */
#pragma once

#include "user/plan/planner.h"

void classic_plan(struct planner *planner);
