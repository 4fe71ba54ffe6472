/* Open addressing with linear probing, at most half full. */
#include "user/base/table.h"

#include <stdlib.h>

#include "user/base/memory.h"

static size_t home_of(const struct table *table, uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15ULL >> 32) & (table->capacity - 1);
}

static struct table_slot *slot_for(const struct table *table, uint64_t key)
{
	size_t i = home_of(table, key);

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & (table->capacity - 1);
	return &table->slots[i];
}

void *table_get(const struct table *table, uint64_t key)
{
	return table->count ? slot_for(table, key)->value : NULL;
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? 2 * old.capacity : 16;
	table->slots = allocate_array(struct table_slot, table->capacity);
	table_each(slot, &old)
		*slot_for(table, slot->key) = *slot;
	free(old.slots);
}

void table_put(struct table *table, uint64_t key, void *value)
{
	struct table_slot *slot;

	if (2 * table->count >= table->capacity)
		grow(table);
	slot = slot_for(table, key);
	table->count += !slot->value;
	*slot = (struct table_slot){ key, value };
}

void *table_obtain(struct table *table, uint64_t key, size_t size)
{
	void *value = table_get(table, key);

	if (!value)
		table_put(table, key, value = allocate_zeroed(1, size));
	return value;
}

void *table_remove(struct table *table, uint64_t key)
{
	size_t mask = table->capacity - 1, hole;
	void *value = table_get(table, key);

	if (!value)
		return NULL;
	hole = slot_for(table, key) - table->slots;
	/* Later members of the run move up, so that no search stops early at the hole. */
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - home_of(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->count--;
	return value;
}

struct table_slot *table_next(const struct table *table, struct table_slot *slot)
{
	for (size_t i = slot ? slot - table->slots + 1 : 0; i < table->capacity; i++)
		if (table->slots[i].value)
			return &table->slots[i];
	return NULL;
}

void table_clear(struct table *table, void (*release)(void *))
{
	if (release)
		table_each(slot, table)
			release(slot->value);
	free(table->slots);
	*table = (struct table){ 0 };
}
