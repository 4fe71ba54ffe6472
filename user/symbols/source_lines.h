/* Where a module's functions are defined, according to its DWARF or that of its debug file. */
#pragma once

#include "user/symbols/module.h"

/* A file inside the folder of its compilation is named relative to that. */
typedef void source_visitor(void *context, uint64_t address, const char *file, uint32_t line);

/* Visits every stretch of code that belongs to a function with a known place. */
void source_lines_visit(const struct module *module, source_visitor *visit, void *context);
