/* Opens an ELF file as a module: checks it, maps it, and finds the code that must be left alone. */
#pragma once

#include "user/symbols/module.h"

/* Takes over `fd`. Fails unless the file is an ELF program or library for this processor. */
int module_open(int fd, const char *path, struct module **module);
