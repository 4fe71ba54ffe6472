/* Where an address takes two instructions, as adrp and add, pairs each page with its offset. */
#pragma once

#include "user/symbols/module.h"

/* What the registers hold, if code runs in address order. At first none is known. */
struct page_registers {
	uint32_t known; /* one bit for each register */
	uint64_t in[32];
};

/* Gives an instruction that adds to a known page the flags of one that holds the whole address. */
void page_offsets_follow(struct page_registers *pages, struct instruction *insn);

/* A page may be kept anywhere, so this lists each function that any page and offset would name. */
void page_offsets_list_functions(const struct module *module, const struct function *function,
				 index_vec *named);
