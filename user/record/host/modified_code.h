/*
 * Finds code that has been patched in a running process. Probes are planned from the file, and the
 * kernel runs the file's instruction for each, so they would break such code.
 */
#pragma once

#include "user/record/host/memory_map.h"

/*
 * The first address in the module's terms at which the region differs from its file, or 0. Others'
 * breakpoints, uprobes and the loader's relocations do not count, nor does memory that may not be
 * read.
 */
uint64_t modified_code_find(pid_t task, const struct region *region, const struct module *module,
			    uint64_t bias);

/* The addresses of the bytes that probes have changed, in a copy of a module's code. */
address_vec modified_code_list_probed(pid_t task, const struct module *module, uint64_t address,
				      const uint8_t *copy, size_t size);
