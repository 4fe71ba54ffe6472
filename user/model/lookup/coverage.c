#include "user/model/lookup/coverage.h"

#include <sys/param.h>

#include "user/base/table.h"

static bool has_kind(const struct catalog *catalog, enum property_kind kind)
{
	vec_each(property, &catalog->properties)
		if (property->kind == kind)
			return true;
	return false;
}

bool coverage_is_outline(const struct catalog *catalog)
{
	return has_kind(catalog, PROPERTY_OUTLINE);
}

bool coverage_is_partial(const struct catalog *catalog)
{
	return has_kind(catalog, PROPERTY_PROBES_OFF) || coverage_is_outline(catalog);
}

static void add_window(struct coverage *coverage, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	coverage->first = coverage->windows++ ? coverage->first : start;
	coverage->last = end;
	coverage->time += end - start;
}

static bool turns_off(const struct catalog *catalog, const struct catalog_property *property,
		      uint32_t function)
{
	if (property->kind == PROPERTY_OUTLINE)
		return property->end == catalog->functions.items[function].module;
	return property->kind == PROPERTY_PROBES_OFF && property->end == function;
}

bool coverage_of(const struct catalog *catalog, uint32_t function, uint64_t start, uint64_t end,
		 struct coverage *coverage)
{
	uint64_t since = start;

	*coverage = (struct coverage){ 0 };
	vec_each(property, &catalog->properties) {
		if (turns_off(catalog, property, function)) {
			add_window(coverage, since, MIN(property->number, end));
			since = UINT64_MAX;
		} else if (property->kind == PROPERTY_PROBES_ON && property->end == function) {
			since = MIN(MAX(property->number, start), since);
		}
	}
	add_window(coverage, since, end);
	return start < end && coverage->time < end - start;
}

index_vec coverage_list(const struct catalog *catalog)
{
	index_vec functions = { 0 };
	struct table seen = { 0 };

	vec_each(property, &catalog->properties) {
		if ((property->kind != PROPERTY_PROBES_ON &&
		     property->kind != PROPERTY_PROBES_OFF) ||
		    property->end >= catalog->functions.count || table_get(&seen, property->end))
			continue;
		table_put(&seen, property->end, &seen);
		vec_push(&functions, property->end);
	}
	table_clear(&seen, NULL);
	return functions;
}

bool coverage_limits_callees(const struct catalog *catalog, uint32_t function)
{
	vec_each(property, &catalog->properties)
		if (property->kind == PROPERTY_PAUSED_FILTER && property->end == function)
			return true;
	return false;
}
