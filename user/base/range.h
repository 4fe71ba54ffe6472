/* Ranges of addresses. */
#pragma once

#include "user/base/vec.h"

struct range {
	uint64_t start, end;
};

typedef VEC(struct range) range_vec;

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* Makes a range, which may be zeroed, hold some more bytes and all that lie between. */
static inline void range_widen(struct range *range, uint64_t start, uint64_t size)
{
	if (!range->end || start < range->start)
		range->start = start;
	if (start + size > range->end)
		range->end = start + size;
}

/* Sorts the ranges, and makes one of those that meet. */
static inline void ranges_merge(range_vec *ranges)
{
	size_t count = 0;

	vec_sort_by_key(ranges);
	vec_each(range, ranges) {
		if (count && range->start <= ranges->items[count - 1].end)
			range_widen(&ranges->items[count - 1], range->start,
				    range->end - range->start);
		else
			ranges->items[count++] = *range;
	}
	ranges->count = count;
}

/* Whether merged ranges hold any of some bytes. */
static inline bool ranges_touch(const range_vec *ranges, uint64_t start, uint64_t size)
{
	const struct range *last = ranges->count ? vec_floor(ranges, start + size - 1) : NULL;

	return last && last->end > start;
}
