/*
 * Keeps the patches in code that the program drops or maps again. Half of them would be worse than
 * none: a patch may cross into the next page, or jump there. Other threads may be running the code,
 * so new contents are patched before they are put in its place.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* These come before the calls that they are named for. */
void text_madvise(const struct system_call *call);
void text_mmap(const struct system_call *call);
void text_mremap(const struct system_call *call);
void text_mprotect(const struct system_call *call);
