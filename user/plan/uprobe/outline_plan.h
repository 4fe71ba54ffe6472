/*
 * A separable plan that starts empty, and to which functions are added while the program runs. Each
 * has probes only in its own code, at its entry and wherever it leaves, so it is planned alone.
 */
#pragma once

#include "user/plan/planner.h"

struct outline_plan {
	struct planner planner;
	bool *is_eligible; /* by function: the options select it, and it has not been tried */
};

/* All functions of the plan are `dropped`. It outlasts the outline. */
struct plan *outline_plan_begin(struct outline_plan *outline, struct module *module,
				struct selection *selection);

/* Appends an eligible function's sites, and adds them to the plan. False if it can have none. */
bool outline_plan_add(struct outline_plan *outline, uint32_t function, site_vec *sites);
void outline_plan_end(struct outline_plan *outline);
