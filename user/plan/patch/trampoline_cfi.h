/*
 * Call-frame information for trampolines. Each is described as a frame whose caller is the function
 * that it serves, interrupted at the instruction that it stands for. So that function's own rules
 * and exception table apply unchanged. As with a thunk, the frame address lies a word above that
 * function's stack pointer, since libgcc tells frames apart by those.
 */
#pragma once

#include "user/plan/patch/patches.h"

/* Once all trampolines are written, appends what unwinders and handlers of faults need. */
void trampoline_cfi_append(struct patches *patches);
