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

/* Where a skeleton unit says that its .dwo file is, for the caller to free; or NULL. */
char *separate_files_split_path(Dwfl_Module *module, Dwarf_Die *skeleton);

/* Opens the .dwp file beside the module's file, or else beside its debug file. Negative if none. */
int separate_files_open_package(Dwfl_Module *module);

/* The string in an entry's own attribute, or NULL. */
static inline const char *debug_text(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}
