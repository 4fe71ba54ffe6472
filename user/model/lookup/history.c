#include "user/model/lookup/history.h"

#include "user/base/vec.h"

struct change {
	uint64_t time, value;
};

typedef VEC(struct change) change_vec;

void history_add(struct history *history, uint64_t key, uint64_t time, uint64_t value)
{
	change_vec *changes = table_get(&history->changes, key) ?: allocate(change_vec);
	size_t rank = vec_rank(changes, time);

	vec_push(changes, { 0 });
	memmove(changes->items + rank + 1, changes->items + rank,
		(changes->count - rank - 1) * sizeof(struct change));
	changes->items[rank] = (struct change){ time, value };
	table_put(&history->changes, key, changes);
}

uint64_t history_find(const struct history *history, uint64_t key, uint64_t time,
		      uint64_t otherwise)
{
	const change_vec *changes = table_get(&history->changes, key);

	if (!changes)
		return otherwise;
	if (time >= vec_last(changes)->time)
		return vec_last(changes)->value;
	return changes->items[(vec_rank(changes, time) ?: 1) - 1].value;
}

void history_free(struct history *history)
{
	table_each(slot, &history->changes)
		vec_free((change_vec *)slot->value);
	table_clear(&history->changes, free);
}
