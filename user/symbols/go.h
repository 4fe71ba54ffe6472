/* Go moves stacks, and tells goroutines apart by nothing that a probe reports. */
#pragma once

#include "user/symbols/module.h"

/* Fails if the module holds Go's runtime, or code that runs on it. Its code must be left alone. */
int go_refuse(const struct module *module);
