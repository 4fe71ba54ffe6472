/* Finds the functions of a module that throw exceptions, unwind the stack or walk it. */
#pragma once

#include "arch/abi/intercepts.h"
#include "user/plan/plan.h"

#define MOST_UNWINDER_FUNCTIONS 16

struct unwinder {
	struct unwinder_function {
		uint32_t function;
		enum intercept step;
	} functions[MOST_UNWINDER_FUNCTIONS];
	size_t count;

	/* The calls to the INTERCEPT_LAND function, which has no cheap instruction to probe. */
	uint64_t landings[MOST_UNWINDER_FUNCTIONS];
	size_t landing_count;
};

/* A quick test for a module that is of no other interest. */
bool unwinders_may_be_in(const struct module *module);

/* The module's functions must be loaded. */
void unwinders_find(const struct module *module, struct unwinder *unwinder);

/* Whether an address is in one of the functions that end by jumping to a handler. */
bool unwinders_lands_in(const struct module *module, const struct unwinder *unwinder,
			uint64_t address);

/* For the bpf engine. A site's `callee` is the step that it reports. */
void unwinders_list_sites(const struct module *module, const struct unwinder *unwinder,
			  site_vec *sites);
