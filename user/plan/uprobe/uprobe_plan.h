/*
 * Chooses the instructions to probe so that every selected call is seen entering and leaving.
 * docs/architecture.md explains the method.
 */
#pragma once

#include "user/plan/plan.h"

/*
 * Functions that cannot be probed are listed in the plan; they are no error. Those in `hot` get no
 * SITE_SHARED probes, and the returns that would need one are left uncovered.
 */
struct plan *uprobe_plan_build(struct module *module, struct selection *selection, bool is_program,
			       const index_vec *hot);
