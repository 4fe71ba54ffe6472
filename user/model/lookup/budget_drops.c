#include "user/model/lookup/budget_drops.h"

#include "user/symbols/demangle.h"

/* With NULL for `name`, any property of the kind will do. */
static uint64_t time_of(const struct catalog *catalog, enum property_kind kind, const char *name)
{
	vec_each(property, &catalog->properties)
		if (property->kind == kind && (!name || !strcmp(property->text, name)))
			return property->number;
	return UINT64_MAX;
}

uint64_t dropped_waits_time(const struct catalog *catalog)
{
	return time_of(catalog, PROPERTY_DROPPED_WAITS, NULL);
}

uint64_t least_wait_until(const struct catalog *catalog, uint64_t time)
{
	uint64_t least = 0;

	vec_each(property, &catalog->properties)
		if (property->kind == PROPERTY_LEAST_WAIT && property->number <= time &&
		    property->end > least)
			least = property->end;
	return least;
}

/* The name was demangled in the recorder's style, which need not be the reader's. */
uint64_t dropped_function_time(const struct catalog *catalog, uint32_t function)
{
	uint64_t time = UINT64_MAX;

	for (enum demangling style = 0; style <= DEMANGLE_NONE && time == UINT64_MAX; style++) {
		char *name = demangle(catalog->functions.items[function].symbol, style);

		time = time_of(catalog, PROPERTY_DROPPED_FUNCTION, name);
		free(name);
	}
	return time;
}

bool dropped_function(const struct catalog *catalog, const char *name)
{
	return time_of(catalog, PROPERTY_DROPPED_FUNCTION, name) != UINT64_MAX;
}
