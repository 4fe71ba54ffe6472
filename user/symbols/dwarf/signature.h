/* What a function takes and gives: where each value is, and how it is to be shown. */
#pragma once

#include "arch/convention.h"
#include "user/base/vec.h"

struct enumerator {
	uint64_t value;
	const char *name;
	uint64_t mask; /* if not 0, the name applies whenever these bits have the value */
};

/* Of two names that fit, the earlier is shown. */
struct enumeration {
	const struct enumerator *items;
	size_t count;
};

/* Sorts the highest value first, which is the order in which uftrace prints flags. */
static inline int compare_enumerators(const void *left, const void *right)
{
	const struct enumerator *a = left, *b = right;

	return compare_numbers(b->value, a->value);
}

/* Formats that only debug information gives. */
#define FORMAT_COUNTED_STRING 'r' /* a pointer at `place`, and a count of bytes at `length` */
#define FORMAT_CODE_POINT 'U'

struct parameter {
	char format; /* as in struct argument; 0 for the result of a function that has none */
	bool is_unsigned; /* though the format is `d` */
	uint32_t size; /* in bytes */
	struct place place;
	const char *type; /* the name of a structure or an enumeration, or NULL */
	struct enumeration enumeration;
	struct place length;
	bool is_unlocated; /* it is passed, but its place could not be found */
};

typedef VEC(struct parameter) parameter_vec;

struct signature {
	parameter_vec parameters;
	struct parameter result;
};
