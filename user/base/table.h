/* A hash table from 64-bit keys to non-NULL pointers. A zeroed table is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	uint64_t key;
	void *value;
};

struct table {
	struct table_slot *slots;
	size_t count, capacity;
};

/* Visits every slot in use. The table must not change meanwhile. */
#define table_each(slot, table)                                       \
	for (struct table_slot *slot = table_next(table, NULL); slot; \
	     slot = table_next(table, slot))

void *table_get(const struct table *table, uint64_t key);
void table_put(struct table *table, uint64_t key, void *value);
/* Returns the value that the key had, or NULL. */
void *table_remove(struct table *table, uint64_t key);
/* The key's value. If it has none, it gets `size` zeroed bytes. */
void *table_obtain(struct table *table, uint64_t key, size_t size);
struct table_slot *table_next(const struct table *table, struct table_slot *slot);

/* Empties the table, passing each value to `release` unless that is NULL. */
void table_clear(struct table *table, void (*release)(void *));
