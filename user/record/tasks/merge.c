#include "user/record/tasks/merge.h"

#include "user/base/memory.h"

static uint64_t time_at(const char *items, size_t index, size_t size)
{
	return *(const uint64_t *)(items + index * size);
}

/* Merges two sorted runs from the back, so that it moves only what the second run overtakes. */
static void join(char *items, size_t first, size_t count, size_t size)
{
	size_t second = count - first;
	char *copy;

	if (!first || time_at(items, first - 1, size) <= time_at(items, first, size))
		return;
	copy = duplicate(items + first * size, second * size);
	while (second) {
		bool is_first =
			first && time_at(items, first - 1, size) > time_at(copy, second - 1, size);

		memcpy(items + --count * size,
		       is_first ? items + --first * size : copy + --second * size, size);
	}
	free(copy);
}

static void sort(char *items, size_t sorted, size_t count, size_t size)
{
	if (count < 2)
		return;
	if (!sorted) {
		sorted = count / 2;
		sort(items, 0, sorted, size);
	}
	sort(items + sorted * size, 0, count - sorted, size);
	join(items, sorted, count, size);
}

void *merge_first(void *items, size_t *count, size_t size, struct merge_cursor *cursor)
{
	if (cursor->next > *count / 2) {
		*count -= cursor->next;
		memmove(items, (char *)items + cursor->next * size, *count * size);
		*cursor = (struct merge_cursor){ 0, cursor->sorted - cursor->next };
	}
	if (cursor->next == *count)
		return NULL;
	items = (char *)items + cursor->next * size;
	if (cursor->sorted < *count)
		sort(items, cursor->sorted - cursor->next, *count - cursor->next, size);
	cursor->sorted = *count;
	return items;
}
