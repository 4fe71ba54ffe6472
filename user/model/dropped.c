#include "user/model/dropped.h"

#include "user/base/text.h"
#include "user/spec/filter_spec.h"

/* A fact reads "WHAT, at TIME (RATE)" or "WHAT, from the start (RATE)". Gives the part behind WHAT.
 */
static const char *when_dropped(const struct catalog_fact *fact, const char *what)
{
	if (strcmp(fact->name, "dropped") != 0 || !text_starts_with(fact->value, what) ||
	    !text_starts_with(fact->value + strlen(what), ", "))
		return NULL;
	return fact->value + strlen(what) + strlen(", ");
}

uint64_t dropped_waits_time(const struct catalog *catalog)
{
	vec_each(fact, &catalog->facts) {
		const char *when = when_dropped(fact, "all waits");
		uint64_t time = 0;

		if (when && text_starts_with(when, "at "))
			parse_timestamp(when + strlen("at "), &time);
		if (when)
			return time;
	}
	return UINT64_MAX;
}

bool dropped_function(const struct catalog *catalog, const char *name)
{
	static const char *const others[] = { "all waits, *", "the kernel*", NULL };

	vec_each(fact, &catalog->facts)
		if (name ? when_dropped(fact, name) != NULL :
			   !strcmp(fact->name, "dropped") && !text_in_list(fact->value, others))
			return true;
	return false;
}
