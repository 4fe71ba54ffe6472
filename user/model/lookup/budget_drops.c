#include "user/model/lookup/budget_drops.h"

#include "user/base/text.h"
#include "user/spec/amounts.h"
#include "user/spec/filter_spec.h"
#include "user/symbols/demangle.h"

/* A fact reads "WHAT, at TIME (RATE)" or "WHAT, from the start (RATE)". Gives the part behind WHAT.
 */
static const char *when_dropped(const struct catalog_fact *fact, const char *what)
{
	if (strcmp(fact->name, "dropped") != 0 || !text_starts_with(fact->value, what) ||
	    !text_starts_with(fact->value + strlen(what), ", "))
		return NULL;
	return fact->value + strlen(what) + strlen(", ");
}

static uint64_t time_of(const struct catalog *catalog, const char *what)
{
	vec_each(fact, &catalog->facts) {
		const char *when = when_dropped(fact, what);
		uint64_t time = 0;

		if (when && text_starts_with(when, "at "))
			parse_timestamp(when + strlen("at "), &time);
		if (when)
			return time;
	}
	return UINT64_MAX;
}

uint64_t dropped_waits_time(const struct catalog *catalog)
{
	return time_of(catalog, "all waits");
}

/* The fact has the name in the recorder's style, which need not be the reader's. */
uint64_t dropped_function_time(const struct catalog *catalog, uint32_t function)
{
	uint64_t time = UINT64_MAX;

	for (enum demangling style = 0; style <= DEMANGLE_NONE && time == UINT64_MAX; style++) {
		char *name = demangle(catalog->functions.items[function].symbol, style);

		time = time_of(catalog, name);
		free(name);
	}
	return time;
}

bool dropped_is_reason(const char *reason)
{
	return text_starts_with(reason, "the overhead budget dropped");
}

bool dropped_function(const struct catalog *catalog, const char *name)
{
	static const char *const others[] = { "all waits, *", "the kernel*", "the marks of *",
					      NULL };

	vec_each(fact, &catalog->facts)
		if (name ? when_dropped(fact, name) != NULL :
			   !strcmp(fact->name, "dropped") && !text_in_list(fact->value, others))
			return true;
	return false;
}
