/* The signatures of a module's functions, according to its DWARF or that of its debug file. */
#pragma once

#include "user/symbols/dwarf/signature.h"
#include "user/symbols/module.h"

struct debug_info;

/* Never fails. A unit is read when the first of its functions is asked for. */
struct debug_info *debug_info_open(const struct module *module);
void debug_info_close(struct debug_info *info);

/*
 * Fills a zeroed signature, or returns false if the function is not described. The caller frees
 * the vector of parameters; their names last until the information is closed.
 */
bool debug_info_signature(struct debug_info *info, const struct function *function,
			  struct signature *signature);
