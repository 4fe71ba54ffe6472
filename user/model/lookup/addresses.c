#include "user/model/lookup/addresses.h"

#include "user/model/lookup/history.h"

struct addresses {
	const struct catalog *catalog;
	struct details *details;
	struct history biases; /* by process and module */
	size_t known; /* how many of the catalog's mappings are in `biases` */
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
	return addresses;
}

static __attribute__((noinline)) void adopt_mappings(struct addresses *addresses)
{
	const struct catalog *catalog = addresses->catalog;

	while (addresses->known < catalog->mappings.count) {
		struct catalog_mapping mapping = catalog->mappings.items[addresses->known++];

		history_add(&addresses->biases, key_of(mapping.process, mapping.module),
			    mapping.time, mapping.bias);
	}
}

void addresses_free(struct addresses *addresses)
{
	history_free(&addresses->biases);
	free(addresses);
}

uint64_t addresses_find(struct addresses *addresses, uint32_t number, uint32_t process,
			uint64_t time)
{
	const struct catalog_function *function = &addresses->catalog->functions.items[number];

	if (addresses->known < addresses->catalog->mappings.count)
		adopt_mappings(addresses);
	return function->address + details_find(addresses->details, number, DETAIL_SITE).number +
	       history_find(&addresses->biases, key_of(process, function->module), time, 0);
}
