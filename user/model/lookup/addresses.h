/* Where a catalog's functions were in the memory of a process. */
#pragma once

#include "user/model/lookup/details.h"

struct addresses;

struct addresses *addresses_create(const struct catalog *catalog, struct details *details);
void addresses_free(struct addresses *addresses);

/* Takes in the mappings that the catalog has gained. */
void addresses_update(struct addresses *addresses);

/* If no mapping is known, the result is the function's address in its file. */
uint64_t addresses_find(const struct addresses *addresses, uint32_t function, uint32_t process,
			uint64_t time);
