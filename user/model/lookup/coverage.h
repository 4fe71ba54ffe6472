/* For how much of a recording's time a function had its probes. */
#pragma once

#include "user/store/catalog.h"

struct coverage {
	uint64_t time; /* with probes */
	uint64_t first, last; /* when the first such stretch began, and the last one ended */
	uint32_t windows; /* how many there were */
};

/* Whether some function's probes were not in all the time, other than by being dropped for good. */
bool coverage_is_partial(const struct catalog *catalog);

/* Whether samples chose the few functions that were probed in some program. */
bool coverage_is_outline(const struct catalog *catalog);

/* Between two times. False if it had its probes all the while. */
bool coverage_of(const struct catalog *catalog, uint32_t function, uint64_t start, uint64_t end,
		 struct coverage *coverage);

/* The functions whose probes were turned on or off, in the order of their first change. */
index_vec coverage_list(const struct catalog *catalog);

/* Whether it is a function of -F's, so that what it calls is missing along with it. */
bool coverage_limits_callees(const struct catalog *catalog, uint32_t function);
