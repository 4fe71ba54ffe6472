/*
 * Lets the program's handlers of faults see no trampoline. The kernel is given a *relay* in place
 * of each. That puts the original address of a moved instruction into the context, calls the
 * handler, and leads the address that the handler leaves there to wherever that instruction now is.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* Call at each intercept. Returns true for sigaction() and setcontext(), which are done with. */
bool faults_intercept(struct saved_registers *registers, const uint64_t *sp, enum intercept kind);

/* For a running process: puts the relay before the handlers that it has, and takes it away again.
 */
void faults_begin_relaying(void);
void faults_end_relaying(void);

/* Catches the signals that --signal names, until the program sets handlers of its own. */
void faults_catch_triggers(uint64_t signals);
