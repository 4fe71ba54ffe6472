/*
 * Puts patches into the code of a stopped process, and takes them out. The kernel writes a page
 * whole or not at all, and no patch needs one in another page, so the code is sound after any step.
 */
#pragma once

#include "user/plan/patch/patches.h"
#include "user/record/injection/image.h"
#include "user/record/injection/stacks.h"

/* A module's area as it goes into a process: as patches_place() has it, and the original bytes. */
struct placed_area {
	const struct patches *patches;
	const struct module *module;
	uint64_t bias;
	bool is_program;
	struct ledger_area *entry; /* once it has a place */
	byte_vec bytes;
	bool is_written;
};

/* Buffers for copies of code. They are touched beforehand, so that no page fault lengthens a pause.
 */
struct spare_pages {
	VEC(struct stretch *) stretches;
};

void spare_pages_stock(struct spare_pages *spare, uint64_t code_size);
void spare_pages_free(struct spare_pages *spare);

uint64_t placed_area_size(const struct patches *patches);

/* Fills `bytes`, for an area at an address. */
void placed_area_fill(struct placed_area *area, const __u64 entries[RUNTIME_ENTRIES],
		      uint64_t address);

/* Has the kernel copy the pages beforehand, while the process runs. Only a program's are sure to
 * stay mapped meanwhile. */
void live_patches_prepare(int memory, struct spare_pages *spare, const struct placed_area *area);

/* Fails, with no change, if the code is not as in the file. */
int live_patches_apply(int memory, struct spare_pages *spare, const struct placed_area *area,
		       struct stopped_stacks *stacks);

/* Restores what still has the patches of an area. */
void live_patches_remove(int memory, struct spare_pages *spare, const struct ledger_area *entry,
			 struct stopped_stacks *stacks);
