#include "user/base/bytes.h"

void bytes_put_fixed(byte_vec *bytes, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		vec_push(bytes, value >> 8 * i);
}

void bytes_put_text(byte_vec *bytes, const char *text)
{
	vec_append(bytes, text, strlen(text) + 1);
}

void bytes_put_string(byte_vec *bytes, const char *text)
{
	vec_append(bytes, text, strlen(text));
}

struct scanner scan_part(struct scanner *scanner, uint64_t size)
{
	struct scanner part;

	if (size > scan_left(scanner)) {
		scanner->at = scanner->end;
		scanner->overrun = true;
		return *scanner;
	}
	part = scanner_over(scanner->at, size);
	scanner->at = part.end;
	return part;
}

uint64_t scan_fixed(struct scanner *scanner, size_t size)
{
	struct scanner part = scan_part(scanner, size);
	uint64_t value = 0;

	for (size_t i = 0; i < scan_left(&part); i++)
		value |= (uint64_t)part.at[i] << 8 * i;
	return value;
}

int64_t scan_signed(struct scanner *scanner, size_t size)
{
	unsigned spare = 64 - 8 * size;

	return size ? (int64_t)(scan_fixed(scanner, size) << spare) >> spare : 0;
}

const char *scan_text(struct scanner *scanner)
{
	const uint8_t *start = scanner->at;
	const uint8_t *end = scan_left(scanner) ? memchr(start, 0, scan_left(scanner)) : NULL;

	if (!end) {
		scanner->overrun = true;
		return "";
	}
	scanner->at = end + 1;
	return (const char *)start;
}
