/* Names for the addresses that pointers hold. */
#pragma once

#include "user/symbols/module.h"

/*
 * The symbol, as in the file, of the function or variable that contains an address; or NULL. It
 * lasts as long as the module. The first call reads the symbol tables.
 */
const char *data_symbols_name(struct module *module, uint64_t address);
