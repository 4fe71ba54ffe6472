/* How much of a recording is kept, and where else than in a file it goes. */
#pragma once

#include "user/spec/pattern.h"

struct storage_spec {
	uint64_t ring_size, max_size; /* in bytes, or 0 */
	pattern_vec slow_functions; /* --snapshot-on */
	VEC(uint64_t) slow_times; /* one for each of those patterns */
	const char *host, *port;
	const char *listen, *command; /* of recv */
};

/* Parses a size such as 512K or 1.5G, which messages say was given to `option`. */
int parse_storage_size(const char *option, const char *text, uint64_t *size);

/* Adds FUNC>TIME. */
int storage_spec_add_slow_call(struct storage_spec *spec, const char *text, enum matching matching);

#define NEVER_SLOW UINT64_MAX

/* 1 more than the shortest time that is given for a function, or NEVER_SLOW. */
uint64_t storage_spec_limit(struct storage_spec *spec, const struct subject *function);
void storage_spec_free(struct storage_spec *spec);
