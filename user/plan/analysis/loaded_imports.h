/* Follows an import's address from the instruction that loads it to the calls that use it. */
#pragma once

#include "user/plan/analysis/cfg.h"

/* Names the imports that are called through a register, as -fno-plt code does in loops. */
void loaded_imports_resolve(const struct module *module, struct cfg *cfg);
