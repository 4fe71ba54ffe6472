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

struct parameter {
	char format; /* as in struct argument; 0 for the result of a function that has none */
	bool is_unsigned; /* though the format is `d` */
	uint32_t size; /* in bytes */
	struct place place;
	const char *type; /* the name of a structure or an enumeration, or NULL */
	struct enumeration enumeration;
};

typedef VEC(struct parameter) parameter_vec;

struct signature {
	parameter_vec parameters;
	struct parameter result;
};
