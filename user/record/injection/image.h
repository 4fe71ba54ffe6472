/*
 * The runtime that uktrace carries, and maps into a process with a borrowed thread. It stays there.
 * A *ledger* in front of it says what has been put into the process, so that any later uktrace can
 * take that out again, or use it. Only the recorder writes the ledger.
 */
#pragma once

#include "mcount-compat/abi/injection_abi.h"
#include "mcount-compat/abi/runtime_abi.h"
#include "user/record/host/memory_map.h"
#include "user/record/host/ptrace/loan.h"

#define MOST_AREAS 512
#define POOL_UNKNOWN 1 /* the runtime is joining */

/* An area is followed by its patch list, and by that list again with the original bytes. */
struct ledger_area {
	uint64_t address, size; /* the first is 0 if the entry is free */
	struct code_range code;
	uint32_t list, list_size; /* the offset of the first, and the size of each */
	uint32_t session; /* in which it was last used */
	uint32_t is_applied; /* some of its patches may be in the code */
};

/* A change to this, or to what injected_entry() takes, needs another magic. */
struct ledger {
	char magic[16];
	uint64_t checksum; /* of the image */
	uint64_t entry, end; /* of its code */
	struct join_request request;
	uint64_t pool; /* where the shared memory is mapped; 0 once the runtime has left */
	uint32_t session; /* how many have begun */
	uint32_t generation; /* of the patches that are all in, or 0 */
	uint64_t was_launched; /* the runtime patches the code itself, and never leaves */
	struct ledger_area areas[MOST_AREAS];
};

/* The shared memory that the runtime is to join. */
struct invitation {
	int segment;
	uint64_t size;
	uint64_t clock_offset; /* as in struct session */
};

struct image {
	uint64_t address; /* of the ledger; 0 if there is no image */
	struct ledger ledger;
};

/* Finds the next image in the regions from *next on. */
bool image_find(int memory, const region_vec *regions, size_t *next, struct image *image);

/* Whether this uktrace's runtime is the one that it has. */
bool image_is_own(const struct image *image);

int image_load(struct loan *loan, struct image *image);

/* Copies a member of the ledger to the process. Returns 0 or an undescribed negative errno. */
int image_save_part(int memory, const struct image *image, const void *part, size_t size);
#define image_save(memory, image, member) image_save_part(memory, image, &(member), sizeof(member))

/* Fills in and saves the ledger's request. Returns its address, or 0. */
uint64_t image_prepare_join(int memory, struct image *image, struct join_request request);

long image_call(struct loan *loan, const struct image *image, enum injected_call call,
		uint64_t first, uint64_t second, uint64_t third);

uint64_t image_bias(const struct image *image);
void image_list_entries(const struct image *image, __u64 entries[RUNTIME_ENTRIES]);

/* A descriptor of the runtime as an ELF file, or -1. */
int image_open_file(void);
