/* Writes patches, and keeps what is needed to recognise them and to write them again. */
#pragma once

#include "mcount-compat/runtime.h"

/* Kept for each page of code, to tell later whether it still has its patches. */
struct page_note {
	uint64_t original_sum;
	uint32_t changed_at; /* 1 more than the offset of a patched word, or 0 if none is */
	uint32_t patched_word;
};

/* The trampolines of one module. */
struct area {
	const struct area_description *description; /* NULL if the entry is free */
	struct code_range range, code;
};

struct patched_module {
	struct area area;
	struct code_range code;
	const struct patch_header *list;
	struct page_note *notes; /* NULL until it is patched */
	bool is_blank; /* some of its code was mapped anew, and is yet to be filled */
};

/* The area at an index, which may be free; NULL behind the last. */
const struct area *patches_area(size_t index);

/* The area that has an address in its range or in its module's code, or NULL. */
const struct area *patches_area_at(uint64_t address);

void patches_add_area(struct code_range range, const struct area_description *description);
void patches_remove_area(uint64_t start);

/* The areas for this code get no more jumps from it, but threads may still be in them. */
void patches_retire_areas(struct code_range code);
void patches_apply(struct code_range code, const struct patch_header *list);

/* Writes the patches for a range of the module's code into a copy of that at `copy`. */
void patches_write(const struct patched_module *module, struct code_range range, uint64_t copy);

/* Modules stay valid between these two. The first returns their end. */
struct patched_module *patches_begin_visit(struct patched_module **first);
void patches_end_visit(void);

/* A checksum of a page, which is 0 for one of zeroes. */
uint64_t patches_sum(uint64_t page);

/* Whether a copy of a page, or the page itself, is readable and has its patches. */
bool patches_are_in(const struct page_note *note, uint64_t page);

/* Applies range_keep_first() to the memory that the patches have taken. */
void patches_find_memory(struct code_range *first, uint64_t address);

/* Foreign code is that which has no patches. */
void patches_set_foreign(const struct code_range *ranges, size_t count);
bool patches_is_foreign(uint64_t address);
