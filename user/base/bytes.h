/* Writing and reading byte strings of LEB128 numbers, little-endian integers and text. */
#pragma once

#include <stdbool.h>

#include "user/base/vec.h"

typedef VEC(uint8_t) byte_vec;

static inline void bytes_put_number(byte_vec *bytes, uint64_t value)
{
	vec_reserve(bytes, bytes->count + 10);
	for (; value >= 0x80; value >>= 7)
		bytes->items[bytes->count++] = value | 0x80;
	bytes->items[bytes->count++] = value;
}

void bytes_put_fixed(byte_vec *bytes, uint64_t value, size_t size);
void bytes_put_text(byte_vec *bytes, const char *text);

/* Appends a text without its NUL. */
void bytes_put_string(byte_vec *bytes, const char *text);

/* A position in untrusted bytes. Reading past the end gives zeroes and sets `overrun`. */
struct scanner {
	const uint8_t *at, *end;
	bool overrun;
};

static inline struct scanner scanner_over(const void *data, size_t size)
{
	return (struct scanner){ data, size ? (const uint8_t *)data + size : data, false };
}

static inline size_t scan_left(const struct scanner *scanner)
{
	return scanner->end - scanner->at;
}

static inline uint64_t scan_number(struct scanner *scanner)
{
	uint64_t value = 0;

	for (unsigned shift = 0; scanner->at < scanner->end && shift < 64; shift += 7) {
		uint8_t byte = *scanner->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	scanner->overrun = true;
	return 0;
}

uint64_t scan_fixed(struct scanner *scanner, size_t size);
int64_t scan_signed(struct scanner *scanner, size_t size);

/* Splits off the next `size` bytes. */
struct scanner scan_part(struct scanner *scanner, uint64_t size);

/* NUL-terminated text, which stays inside the scanned bytes. */
const char *scan_text(struct scanner *scanner);
