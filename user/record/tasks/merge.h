/*
 * Puts records from several buffers in the order of time. Readers push them as into a VEC, in any
 * order. They are taken up to a *watermark*, a time before which every buffer is known to have been
 * read. An item begins with its time, and those with equal times keep their order.
 */
#pragma once

#include "user/base/vec.h"

#include <stdbool.h>

struct merge_cursor {
	size_t next; /* the items before this have been taken */
	size_t sorted;
};

/* A zeroed one is empty. vec_free() frees it. */
#define MERGE(type)                         \
	struct {                            \
		type *items;                \
		size_t count, capacity;     \
		struct merge_cursor cursor; \
	}

#define merge_count(merge) ((merge)->count - (merge)->cursor.next)

/* The earliest item, with the others behind it; or NULL. It lasts until the next push. */
#define merge_peek(merge)                                                     \
	((typeof((merge)->items))merge_first((merge)->items, &(merge)->count, \
					     sizeof(*(merge)->items), &(merge)->cursor))

/* Moves the earliest item to *item, or returns false if it is later than the watermark. */
#define merge_take(merge, watermark, item)                                         \
	({                                                                         \
		const void *first_ = merge_peek(merge);                            \
		bool is_due_ = first_ && *(const uint64_t *)first_ <= (watermark); \
		if (is_due_)                                                       \
			*(item) = (merge)->items[(merge)->cursor.next++];          \
		is_due_;                                                           \
	})

void *merge_first(void *items, size_t *count, size_t size, struct merge_cursor *cursor);
