/*
 * Tells the recorder of alternate signal stacks. One that holds little more than the kernel's frame
 * has no room for the hooks, so a larger one stands in for it, which sigaltstack() does not show.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Call before each sigaltstack(). */
void signal_stacks_intercept(const struct system_call *call);
