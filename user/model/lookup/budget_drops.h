/* What the overhead budget stopped recording, and when. */
#pragma once

#include "user/store/catalog.h"

/* When the budget dropped the waits: 0 for the start, and UINT64_MAX for never. */
uint64_t dropped_waits_time(const struct catalog *catalog);

/* Up to this time, waits shorter than the result may be only in totals. 0 if none is. */
uint64_t least_wait_until(const struct catalog *catalog, uint64_t time);

/* As dropped_waits_time(), for the calls of one of the catalog's functions. */
uint64_t dropped_function_time(const struct catalog *catalog, uint32_t function);

/* Whether the function with this name lost its probes; or with NULL, whether any did. */
bool dropped_function(const struct catalog *catalog, const char *name);
