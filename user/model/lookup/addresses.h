/* Where a catalog's functions were in the memory of a process. */
#pragma once

#include "user/model/lookup/details.h"

struct addresses;

/* The catalog may grow afterwards. */
struct addresses *addresses_create(const struct catalog *catalog, struct details *details);
void addresses_free(struct addresses *addresses);

/* If no mapping is known, the result is the function's address in its file. */
uint64_t addresses_find(struct addresses *addresses, uint32_t function, uint32_t process,
			uint64_t time);
