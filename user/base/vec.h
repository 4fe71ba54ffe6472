/* Growable arrays. A zeroed VEC is empty; pointers into one last until it next grows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"

#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

#define vec_reserve(vec, wanted)                                                                  \
	do {                                                                                      \
		if (!(vec)->items || (wanted) > (vec)->capacity) {                                \
			(vec)->capacity = (wanted) + (wanted) / 2 + 4;                            \
			(vec)->items =                                                            \
				reallocate((vec)->items, (vec)->capacity, sizeof(*(vec)->items)); \
		}                                                                                 \
	} while (0)

#define vec_push(vec, ...)                                   \
	do {                                                 \
		typeof(*(vec)->items) pushed_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);          \
		(vec)->items[(vec)->count++] = pushed_;      \
	} while (0)

#define vec_append(vec, data, length)                                                              \
	do {                                                                                       \
		size_t added_ = (length);                                                          \
		vec_reserve(vec, (vec)->count + added_);                                           \
		if (added_)                                                                        \
			memcpy((vec)->items + (vec)->count, data, added_ * sizeof(*(vec)->items)); \
		(vec)->count += added_;                                                            \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Removes an item by moving the last one into its place. */
#define vec_remove(vec, item) (*(item) = (vec)->items[--(vec)->count])

#define vec_each(item, vec)                              \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

#define vec_free(vec)                           \
	do {                                    \
		free((vec)->items);             \
		memset(vec, 0, sizeof(*(vec))); \
	} while (0)

/* Frees a VEC that is itself on the heap, as a table's value is. It may be NULL. */
static inline void vec_delete(void *vec)
{
	if (vec)
		free(*(void **)vec);
	free(vec);
}

/*
 * Sorting and searching for items whose first member is a 64-bit key, such as an address.
 * vec_rank() counts the items whose key is at most `key`; vec_floor() is the last of those and
 * vec_find() the item with exactly that key, or NULL.
 */
#define vec_sort_by_key(vec) vec_sort(vec, compare_keys)
#define vec_rank(vec, key) rank_of_key((vec)->items, (vec)->count, sizeof(*(vec)->items), key)
#define vec_floor(vec, key)                              \
	({                                               \
		size_t rank_ = vec_rank(vec, key);       \
		rank_ ? &(vec)->items[rank_ - 1] : NULL; \
	})
#define vec_find(vec, key)                                                   \
	({                                                                   \
		typeof(*(vec)->items) *floor_ = vec_floor(vec, key);         \
		floor_ &&*(const uint64_t *)floor_ == (key) ? floor_ : NULL; \
	})

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_keys(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline size_t rank_of_key(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

typedef VEC(uint32_t) index_vec;
typedef VEC(uint64_t) address_vec;
