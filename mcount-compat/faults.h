/*
 * Lets the program's handlers of faults see no trampoline. The kernel is given a *relay* in place
 * of each. That puts the original address of a moved instruction into the context, calls the
 * handler, and leads the address that the handler leaves there to wherever that instruction now is.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Call at each intercept. Returns true for sigaction() and setcontext(), which are done with. */
bool faults_intercept(struct saved_registers *registers, const uint64_t *sp, enum intercept kind);
