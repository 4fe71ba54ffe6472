/* Where a function's arguments and result are, and how to show them: from -A, -R and -a. */
#pragma once

#include "user/plan/selection/selection.h"
#include "user/plan/values/fields.h"
#include "user/symbols/module.h"

struct layouts;

/* NULL if the selection asks for no values. Debug information is read only when it is needed. */
struct layouts *layouts_create(struct module *module, struct selection *selection);
void layouts_free(struct layouts *layouts);

/* For one of the module's functions or imports; NULL if there is nothing to record. */
const struct layout *layouts_of_arguments(struct layouts *layouts, uint32_t function);
const struct layout *layouts_of_result(struct layouts *layouts, uint32_t function);
