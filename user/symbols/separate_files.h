/*
 * Finds the files that an ELF file names: debug files, by build id or link, and from debuginfod if
 * DEBUGINFOD_URLS is set. Left to itself, libdw opens whatever such a name leads to, which may be a
 * FIFO, a device or a stranger's forgery.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "user/symbols/module.h"

/* Begins a session on the module, for dwfl_end(). *found is NULL if libdwfl cannot read it. */
Dwfl *separate_files_begin(const struct module *module, Dwfl_Module **found);

/* Whether libdw can be asked for the split unit of a skeleton unit. */
bool separate_files_may_split(Dwfl_Module *module, Dwarf_Die *skeleton);
