#include "user/view/export/protobuf.h"

/* The size takes more than the one byte that was left for it. */
void proto_end_long(byte_vec *bytes, size_t start)
{
	size_t size = bytes->count - start, extra = 0;
	uint8_t *at;

	for (size_t rest = size >> 7; rest; rest >>= 7)
		extra++;
	vec_reserve(bytes, bytes->count + extra);
	memmove(bytes->items + start + extra, bytes->items + start, size);
	bytes->count += extra;
	for (at = bytes->items + start - 1; size >= 0x80; size >>= 7)
		*at++ = size | 0x80;
	*at = size;
}
