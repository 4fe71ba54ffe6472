/* A module's code changes for the mcount engine, ready to be placed anywhere within reach. */
#pragma once

#include "bpf/runtime_abi.h"
#include "user/symbols/module.h"

struct patches {
	byte_vec area; /* the trampolines, behind room for the runtime's entries */
	byte_vec list; /* of struct patch_header, by offset from the first code; without its end */
	index_vec area_fields,
		list_fields; /* distances between the two, for an area at address 0 */
	VEC(struct code_range) code; /* in whole pages */
};

void patches_begin(struct patches *patches, const struct module *module);

/* The area, followed by the complete list, for an area that is `distance` past the load bias. */
byte_vec patches_place(const struct patches *patches, const __u64 entries[RUNTIME_ENTRIES],
		       int64_t distance);

void patches_free(struct patches *patches);
