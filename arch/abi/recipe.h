/* Which values an engine reads where a call begins or ends, and how it reports them. */
#pragma once

#include <linux/types.h>

#define MAX_READS 20

/* Of a string, with room for a NUL. One that fills it is cut short. */
#define TEXT_BYTES 104

enum read_source {
	READ_GENERAL, /* a general register, by its number in instructions */
	READ_VECTOR, /* the low 64 bits of a vector register */
	READ_EXTENDED, /* the top of the x87 stack, as a double */
	READ_STACK, /* the word that is `index` words above the return address */
	READ_CPU,
	READ_FAULTS, /* the thread's major page faults, or with `index` 1 its minor ones */
	READ_MEMORY, /* a field of /proc/self/statm, of the first three */
	READ_GLOBAL, /* the word at `distance` */
	READ_FRAMES, /* takes the stack; the word is the number of the walk, if that is done */
};

/* What the word points to. */
enum read_follow {
	FOLLOW_NOTHING,
	FOLLOW_STRING,
	FOLLOW_STD_STRING, /* an object whose first word points to the string */
};

struct value_read {
	__u8 source, follow;
	__u16 index;
	__s32 distance; /* from the probed instruction, or from this field in a trampoline */
};

struct recipe {
	__u32 count;
	struct value_read reads[MAX_READS];
};

/* An engine reports one of these for each read, with its text behind it in whole words. */
struct reading {
	__u64 word;
	__u8 has_word; /* BPF cannot read vector or x87 registers */
	__u8 has_text; /* the pointer could be followed */
	__u16 length; /* of the text, which has no NUL */
	__u32 unused;
};

#define READING_BYTES(length) (sizeof(struct reading) + (((length) + 7) & ~7UL))

/*
 * For READ_EXTENDED: a double, from a long double's sign and exponent and the top 52 bits of its
 * fraction. It does not round, and loses numbers too small to be normal.
 */
static inline __u64 narrow_to_double(__u16 top, __u64 fraction)
{
	__s64 exponent = (top & 0x7fff) - 16383 + 1023;
	__u64 sign = (__u64)(top >> 15) << 63;

	if (exponent <= 0)
		return sign;
	if (exponent >= 0x7ff)
		return sign | 0x7ffULL << 52 | ((top & 0x7fff) == 0x7fff ? fraction : 0);
	return sign | (__u64)exponent << 52 | fraction;
}
