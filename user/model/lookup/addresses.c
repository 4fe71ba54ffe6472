#include "user/model/lookup/addresses.h"

#include "user/base/table.h"

typedef VEC(struct catalog_mapping) mapping_vec;

struct addresses {
	const struct catalog *catalog;
	struct details *details;
	struct table histories; /* a mapping_vec in the order of time, by process and module */
	size_t known; /* how many of the catalog's mappings those hold */
};

static uint64_t key_of(uint32_t process, uint32_t module)
{
	return (uint64_t)process << 32 | module;
}

struct addresses *addresses_create(const struct catalog *catalog, struct details *details)
{
	struct addresses *addresses = allocate(struct addresses);

	addresses->catalog = catalog;
	addresses->details = details;
	addresses_update(addresses);
	return addresses;
}

void addresses_update(struct addresses *addresses)
{
	const struct catalog *catalog = addresses->catalog;

	while (addresses->known < catalog->mappings.count) {
		struct catalog_mapping mapping = catalog->mappings.items[addresses->known++];
		uint64_t key = key_of(mapping.process, mapping.module);
		mapping_vec *history =
			table_get(&addresses->histories, key) ?: allocate(mapping_vec);
		size_t rank = vec_rank(history, mapping.time);

		vec_push(history, mapping);
		memmove(history->items + rank + 1, history->items + rank,
			(history->count - rank - 1) * sizeof(mapping));
		history->items[rank] = mapping;
		table_put(&addresses->histories, key, history);
	}
}

void addresses_free(struct addresses *addresses)
{
	table_each(slot, &addresses->histories)
		vec_free((mapping_vec *)slot->value);
	table_clear(&addresses->histories, free);
	free(addresses);
}

uint64_t addresses_find(const struct addresses *addresses, uint32_t number, uint32_t process,
			uint64_t time)
{
	const struct catalog_function *function = &addresses->catalog->functions.items[number];
	const mapping_vec *history =
		table_get(&addresses->histories, key_of(process, function->module));
	uint64_t address =
		function->address + details_find(addresses->details, number, DETAIL_SITE).number;
	size_t rank;

	if (!history)
		return address;
	rank = vec_rank(history, time);
	return address + history->items[rank ? rank - 1 : 0].bias;
}
