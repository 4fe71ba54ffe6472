/* Where an address takes two instructions, finds which page goes with which offset. */
#pragma once

#include "user/symbols/module.h"

/* What the registers hold, if code runs in address order. At first none is known. */
struct pages {
	uint32_t known; /* one bit for each register */
	uint64_t in[32];
};

/* Gives an instruction that adds to a known page the flags of one that holds the whole address. */
void pages_follow(struct pages *pages, struct instruction *insn);

/* A page may be kept anywhere, so this lists each function that any page and offset would name. */
void pages_list_functions(const struct module *module, const struct function *function,
			  index_vec *named);
