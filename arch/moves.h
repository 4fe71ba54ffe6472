/* How an instruction moves data. Registers have their numbers in DWARF, vector ones too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOVE_REGISTERS 33

/* A register, or the memory at an offset from what it holds. Others have MOVE_REGISTERS. */
struct storage {
	uint8_t reg;
	bool in_memory;
	int64_t offset;
};

enum move_kind {
	MOVE_OTHER, /* `to` gets something else, if it is any storage */
	MOVE_COPY, /* `to` gets the low `size` bytes of `from` */
	MOVE_ADDRESS, /* `to` gets the address of `from` */
	MOVE_STACK, /* a push or a pop */
};

struct move {
	enum move_kind kind;
	struct storage from, to;
	uint8_t size;
	uint64_t read, written; /* one bit a register; a call writes all that it may change */
};

/* False for an instruction that is not known. */
bool arch_decode_move(const uint8_t *code, size_t size, struct move *move);
