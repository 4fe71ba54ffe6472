/* Writes the trampolines and the patches that a function's windows call for. */
#pragma once

#include "user/plan/plan.h"
#include "user/plan/windows.h"

struct rewrite {
	struct patches *patches;
	const struct windows *windows;
	const struct plan *plan;
	uint32_t first_kind; /* of the hook for the module's first function */
	uint32_t function;
	enum intercept intercept;
};

void rewrite_function(const struct rewrite *rewrite);
