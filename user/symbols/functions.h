/* Builds a module's table of functions from its symbols, debug files and call-frame information. */
#pragma once

#include "user/symbols/module.h"

/* Separate debug files are looked for only with `debug_files`. Later calls do nothing. */
void module_load_functions(struct module *module, bool debug_files);
