/* Writes the wire format of Protocol Buffers. */
#pragma once

#include "user/base/bytes.h"

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2,
};

static inline void proto_key(byte_vec *bytes, unsigned field, enum wire_type type)
{
	bytes_put_number(bytes, (uint64_t)field << 3 | type);
}

static inline void proto_number(byte_vec *bytes, unsigned field, uint64_t number)
{
	proto_key(bytes, field, WIRE_NUMBER);
	bytes_put_number(bytes, number);
}

static inline void proto_fixed64(byte_vec *bytes, unsigned field, uint64_t number)
{
	proto_key(bytes, field, WIRE_FIXED64);
	bytes_put_fixed(bytes, number, sizeof(number));
}

/* The text must be well-formed UTF-8. */
static inline void proto_text(byte_vec *bytes, unsigned field, const char *text)
{
	size_t length = strlen(text);

	proto_key(bytes, field, WIRE_SIZED);
	bytes_put_number(bytes, length);
	vec_append(bytes, text, length);
}

/* Begins a message or a packed list, and returns what proto_end() needs. */
static inline size_t proto_begin(byte_vec *bytes, unsigned field)
{
	proto_key(bytes, field, WIRE_SIZED);
	bytes_put_number(bytes, 0);
	return bytes->count;
}

/* The slow path of proto_end(). */
void proto_end_long(byte_vec *bytes, size_t start);

static inline void proto_end(byte_vec *bytes, size_t start)
{
	if (bytes->count - start < 0x80)
		bytes->items[start - 1] = bytes->count - start;
	else
		proto_end_long(bytes, start);
}
