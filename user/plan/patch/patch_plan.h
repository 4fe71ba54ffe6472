/*
 * Chooses where the mcount engine's hooks go. A function is hooked at its entry and at each return,
 * so no return address changes. One that can end without such a hook, as by a tail call into a
 * library, *leaks*. Its callers get a hook behind their calls, as do those of library functions.
 */
#pragma once

#include "user/plan/patch/patch_sites.h"
#include "user/plan/patch/patches.h"
#include "user/plan/plan.h"

/*
 * Fills `patches`, and returns a plan without sites, or NULL if nothing in
 * the module is traced. `first_function` is the catalog's number for the module's first function.
 * `running` is NULL if the code is patched before it runs.
 */
struct plan *patch_plan_build(struct module *module, struct selection *selection, bool is_program,
			      uint32_t first_function, const struct running_code *running,
			      struct patches *patches);
