/*
 * Deals with the program's unwinders. They are given call-frame information for the trampolines;
 * their walks pass over the frames that an untraced program would not have; and the steps of an
 * exception are recorded.
 */
#pragma once

#include "mcount-compat/runtime.h"

void unwinders_intercept(struct saved_registers *registers, uint64_t *sp, enum intercept kind);
