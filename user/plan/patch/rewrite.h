/* Writes the trampolines and the patches that a function's patch sites call for. */
#pragma once

#include "user/plan/patch/patch_sites.h"
#include "user/plan/patch/patches.h"
#include "user/plan/plan.h"

struct rewrite {
	struct patches *patches;
	const struct patch_sites *sites;
	const struct plan *plan;
	uint32_t first_kind; /* of the hook for the module's first function */
	uint32_t function;
	enum intercept intercept;
};

void rewrite_function(const struct rewrite *rewrite);
