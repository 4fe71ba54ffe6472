/* A module's code changes for the mcount engine, ready to be placed anywhere within reach. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/symbols/module.h"

/* Maps trampoline code from `place` on to the original instruction that it stands for. */
struct origin {
	uint64_t place; /* an offset in the area; for an island, its address */
	uint32_t instruction; /* by offset from the first code */
	uint32_t growth; /* how many more bytes it has on its stack */
};

typedef VEC(struct origin) origin_vec;

/* The unit that the kernel writes into a running process at once, on any processor. */
#define PATCH_PAGE 4096

struct patches {
	byte_vec area; /* the trampolines, behind room for the runtime's entries */
	byte_vec list; /* of struct patch_header, by offset from the first code; without its end */
	/* Offsets of the relative fields that patches_place() adjusts for the area's address. */
	index_vec code_fields, list_fields, area_fields;
	int protection; /* that the code has besides being readable and executable */
	index_vec address_fields; /* 64-bit addresses in the area, before the load bias */
	VEC(struct code_range) code; /* in whole pages */
	origin_vec origins, islands; /* in order */
	VEC(struct moved_copy) copies; /* in order */
	VEC(struct moved_entry) entries, late_entries; /* those that came in order, and the rest */
	address_vec exits; /* where in the code the trampolines may go on */
	uint32_t description; /* the offset of the struct area_description behind the trampolines */
};

void patches_begin(struct patches *patches, const struct module *module);

/* The area, followed by the complete list, for an area at `address` and a module with `bias`. */
byte_vec patches_place(const struct patches *patches, const __u64 entries[RUNTIME_ENTRIES],
		       uint64_t address, uint64_t bias);

/* The end of what the trampolines must be near. Data that is addressed by page may be far away. */
uint64_t patches_reached_end(const struct patches *patches, const struct module *module);

/* Translates an address in a trampoline or an island, and a stack pointer, to the originals. */
bool patches_find_origin(const struct patches *patches, uint64_t area, uint64_t bias,
			 uint64_t *address, uint64_t *sp);

/* Adds to an unaligned 32-bit field. */
void patches_add_to_field(uint8_t *field, uint64_t amount);

void patches_free(struct patches *patches);
