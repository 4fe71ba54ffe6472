/* Where a module's code comes from, according to its DWARF or that of its debug file. */
#pragma once

#include <elfutils/libdw.h>

#include "user/symbols/module.h"

/* Names a file that is inside the folder of a unit's compilation relative to that. */
const char *source_lines_shorten(Dwarf_Die *unit, const char *file);

/* For questions about single addresses. The texts that they give last until it is closed. */
struct source_lines;

struct source_lines *source_lines_open(const struct module *module);
void source_lines_close(struct source_lines *lines);

/* The file and the line of an instruction, or NULL. */
const char *source_lines_find(struct source_lines *lines, uint64_t address, uint32_t *line);

/* The folder that an instruction was compiled in, or NULL. */
const char *source_lines_folder(struct source_lines *lines, uint64_t address);

/* The symbol that covers it, and where that starts; or NULL. */
const char *source_lines_symbol(struct source_lines *lines, uint64_t address, uint64_t *start);
