/* Where a function's arguments and result are, and how to show them: from -A, -R and -a. */
#pragma once

#include "arch/abi/recipe.h"
#include "user/plan/selection/selection.h"
#include "user/store/values.h"
#include "user/symbols/module.h"

struct layouts;
struct layout;

/* NULL if the selection asks for no values. Debug information is read only when it is needed. */
struct layouts *layouts_create(struct module *module, struct selection *selection);
void layouts_free(struct layouts *layouts);

/* For one of the module's functions or imports; NULL if there is nothing to record. */
const struct layout *layouts_of_arguments(struct layouts *layouts, uint32_t function);
const struct layout *layouts_of_result(struct layouts *layouts, uint32_t function);

/* A result's has at most one read: of the first result register of its kind, never the stack. */
const struct recipe *layout_recipe(const struct layout *layout);

/* Names the function or variable at an address in the traced process, or gives NULL. */
struct symbolizer {
	const char *(*name)(void *context, uint64_t address);
	void *context;
};

/* Adds the values, given a reading for each read. A reading's text follows it in memory. */
void layout_render(const struct layout *layout, const struct reading *const *readings,
		   struct symbolizer symbolizer, struct value_builder *builder);
