#include "user/store/catalog_upgrade.h"

#include <ctype.h>

#include "user/base/clock.h"
#include "user/base/text.h"

/* "SECONDS.FRACTION" in nanoseconds. */
static uint64_t parse_seconds(const char *text)
{
	char *at;
	uint64_t time = strtoull(text, &at, 10) * SECOND;

	if (*at == '.')
		for (uint64_t unit = SECOND / 10; isdigit((unsigned char)*++at); unit /= 10)
			time += (*at - '0') * unit;
	return time;
}

/* A recording that names no time zone is taken to be from this machine's. */
static time_t parse_date(const char *text, const char *zone_text)
{
	struct tm date = { .tm_isdst = -1 }, zone = { 0 };

	if (!strptime(text, "%a %b %d %T %Y", &date))
		return 0;
	return strptime(zone_text, "%z", &zone) ? timegm(&date) - zone.tm_gmtoff : mktime(&date);
}

/* "0xSTART-0xEND PATH" */
static void upgrade_segment(struct catalog *catalog, const char *text)
{
	struct catalog_property segment = { PROPERTY_SAMPLE_SEGMENT };
	char *at;

	segment.number = strtoull(text, &at, 16);
	segment.end = strtoull(at + (*at == '-'), &at, 16);
	segment.text = at + (*at == ' ');
	catalog_add_property(catalog, segment);
}

/* "WHAT, at TIME (RATE)" or "WHAT, from the start (RATE)". A function's name may hold commas. */
static void upgrade_drop(struct catalog *catalog, const char *text)
{
	static const char *const untyped[] = { "the kernel*", "the marks of *", NULL };
	const char *when = strrchr(text, ',') ?: strchr(text, 0);
	uint64_t time = text_starts_with(when, ", at ") ? parse_seconds(when + strlen(", at ")) : 0;
	char *what = text_copy_part(text, when - text);

	if (!strcmp(what, "all waits"))
		catalog_add_number(catalog, PROPERTY_DROPPED_WAITS, time);
	else if (!text_in_list(what, untyped))
		catalog_add_property(catalog, (struct catalog_property){ PROPERTY_DROPPED_FUNCTION,
									 time, .text = what });
	free(what);
}

static void upgrade_fact(struct catalog *catalog, const char *name, const char *value)
{
	if (!strcmp(name, "elapsed time"))
		catalog_add_number(catalog, PROPERTY_ELAPSED, parse_seconds(value));
	else if (!strcmp(name, "lost events"))
		catalog_add_number(catalog, PROPERTY_LOST_EVENTS, strtoull(value, NULL, 10));
	else if (!strcmp(name, "lost samples"))
		catalog_add_number(catalog, PROPERTY_LOST_SAMPLES, strtoull(value, NULL, 10));
	else if (!strcmp(name, "sample period"))
		catalog_add_number(catalog, PROPERTY_SAMPLE_PERIOD, strtoull(value, NULL, 10));
	else if (!strcmp(name, "sample segment"))
		upgrade_segment(catalog, value);
	else if (!strcmp(name, "dropped"))
		upgrade_drop(catalog, value);
	else if (!strcmp(name, "waits left out") && !strcmp(value, "all"))
		catalog_add_number(catalog, PROPERTY_NO_WAITS, true);
	else if (!strcmp(name, "engine") && !strcmp(value, "none"))
		catalog_add_number(catalog, PROPERTY_NO_ENGINE, true);
	else if (!strcmp(name, "engine") && !strcmp(value, "uftrace"))
		catalog_add_number(catalog, PROPERTY_IMPORTED, true);
}

void catalog_upgrade(struct catalog *catalog)
{
	time_t date = parse_date(catalog_fact(catalog, "recorded on") ?: "",
				 catalog_fact(catalog, "time zone") ?: "");

	if (date > 0)
		catalog_add_number(catalog, PROPERTY_DATE, date);
	vec_each(fact, &catalog->facts)
		upgrade_fact(catalog, fact->name, fact->value);
}

enum gap_manner catalog_upgrade_gap(const char *reason)
{
	return text_starts_with(reason, "the overhead budget dropped") ? GAP_BUDGET : GAP_OTHER;
}
