/* The GNU properties of a module, which tell the loader what its code is ready for. */
#pragma once

#include "user/symbols/module.h"

/* The bits of one, or 0 if the module does not have it. */
uint32_t properties_read(const struct module *module, uint32_t type);
