/* Where the calling convention puts arguments and results, as seen at a function's two ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "arch/abi/recipe.h"
#include "arch/traits.h"

/* A zeroed place is one that no engine can read. */
struct place {
	bool is_known;
	uint8_t source; /* an enum read_source */
	uint16_t index;
};

/* The places of argN, of fpargN with a size in bytes, and of %stack+N. All count from 1. */
struct place arch_integer_place(unsigned index);
struct place arch_real_place(unsigned index, unsigned size);

static inline struct place arch_stack_place(uint64_t slot)
{
	return (struct place){ slot && slot < UINT16_MAX, READ_STACK, slot };
}

/* The slot at an offset from the canonical frame address. */
static inline struct place arch_frame_place(int64_t offset)
{
	return arch_stack_place(offset < 0 || offset % 8 ? 0 : offset / 8 + 1);
}

/* The same, from the stack pointer on entry. */
static inline struct place arch_entry_stack_place(int64_t offset)
{
	return arch_frame_place(offset < 0 ? -1 : offset - PUSHED_SLOT);
}

/* A long double from its two words in memory. */
static inline double arch_extended_value(uint64_t low, uint64_t high)
{
	const uint64_t words[] = { low, high };
	long double value;

	memcpy(&value, words, sizeof(value));
	return (double)value;
}

/* The N for which argN, or else fpargN, is at a place; 0 if there is none. */
unsigned arch_integer_index(struct place place);

static inline unsigned arch_real_index(struct place place)
{
	return place.is_known && (place.source == READ_VECTOR || place.source == READ_EXTENDED) ?
		       place.index + 1 :
		       0;
}

/* A register that can hold an argument, by its name or by its number in DWARF. */
struct place arch_named_place(const char *name);
struct place arch_dwarf_place(unsigned number);

struct place arch_result_place(bool is_real, unsigned size);

enum scalar_kind {
	SCALAR_INTEGER, /* also a pointer */
	SCALAR_REAL, /* also a vector */
	SCALAR_EXTENDED, /* a long double */
};

/* What the convention asks about a type. Set its size and alignment, then add its scalars. */
struct shape {
	uint64_t size, alignment;
	uint8_t classes[2];
};

void arch_shape_add(struct shape *shape, uint64_t offset, uint64_t size, enum scalar_kind kind);

/* What the earlier arguments of a call have used up. It starts zeroed. */
struct allocation {
	unsigned general, vector;
	uint64_t slots;
};

/* Takes the place of the next argument, and returns where its first word is. */
struct place arch_allocate(struct allocation *allocation, const struct shape *shape);

/* Whether a result is written through a pointer that the caller provides. */
bool arch_returns_in_memory(const struct shape *shape);
