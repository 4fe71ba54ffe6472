#include "user/model/addresses.h"

#include "user/base/table.h"

typedef VEC(struct catalog_mapping) mapping_vec;

struct addresses {
	const struct catalog *catalog;
	struct details *details;
	struct table histories; /* a mapping_vec in the order of time, by process and module */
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
	vec_each(mapping, &catalog->mappings) {
		uint64_t key = key_of(mapping->process, mapping->module);
		mapping_vec *history =
			table_get(&addresses->histories, key) ?: allocate(mapping_vec);

		vec_push(history, *mapping);
		table_put(&addresses->histories, key, history);
	}
	table_each(slot, &addresses->histories)
		vec_sort_by_key((mapping_vec *)slot->value);
	return addresses;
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
