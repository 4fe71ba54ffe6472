#include "user/spec/amounts.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/memory.h"

#define MOST_BYTES 0x1p50

/* Digits with at most one point; 0 for anything else. */
static double take_decimal(const char **text)
{
	const char *digits_end = *text + strspn(*text, "0123456789.");
	char *end;
	double number = strtod(*text, &end);

	*text = digits_end;
	return end == digits_end ? number : 0;
}

int parse_bytes(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgt";
	const char *rest = text;
	double size = take_decimal(&rest);
	const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;

	if (unit) {
		size *= (double)(1ULL << 10 * (unit - units + 1));
		rest += strcasecmp(rest + 1, "ib") ? 1 : 2;
	}
	if (size < 1 || size > MOST_BYTES || (*rest && strcasecmp(rest, "b") != 0))
		return fail(EINVAL, "bad size '%s': write it as in 4096, 64k, 16M or 1.5G", text);
	*bytes = (uint64_t)size;
	return 0;
}

int parse_percentage(const char *text, double *share)
{
	const char *rest = text;

	*share = take_decimal(&rest) / 100;
	if (*share <= 0 || *share > 1 || (*rest && strcmp(rest, "%") != 0))
		return fail(EINVAL, "bad percentage '%s': give a number above 0, up to 100", text);
	return 0;
}

const char *parse_timestamp(const char *text, uint64_t *nanoseconds)
{
	size_t digits = strspn(text, "0123456789");

	if (!digits || digits > 10)
		return NULL;
	*nanoseconds = strtoull(text, NULL, 10) * SECOND;
	text += digits;
	if (*text != '.')
		return text;
	for (uint64_t unit = SECOND / 10; *++text >= '0' && *text <= '9'; unit /= 10)
		*nanoseconds += (*text - '0') * unit;
	return text;
}

int parse_size(const char *text, uint32_t *size)
{
	char *end;
	long long value = strtoll(text, &end, 0);

	if (*end || end == text || value < 0 || value > INT32_MAX)
		return fail(EINVAL, "bad size '%s': give a whole number of bytes", text);
	*size = value;
	return 0;
}

int parse_depth(const char *text, uint32_t *depth)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (*end || value < 1 || value > INT32_MAX)
		return fail(EINVAL, "bad depth '%s': give a whole number from 1 up", text);
	*depth = value;
	return 0;
}

int parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *brief, *full;
		uint64_t length;
	} units[] = {
		{ "", "", 1 },
		{ "ns", "nsec", 1 },
		{ "us", "usec", MICROSECOND },
		{ "ms", "msec", MILLISECOND },
		{ "s", "sec", SECOND },
		{ "m", "min", 60 * SECOND },
	};
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	long double number = strtold(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && end == unit && end != text; i++) {
		if (strcasecmp(unit, units[i].brief) != 0 && strcasecmp(unit, units[i].full) != 0)
			continue;
		if (number * units[i].length > 1e18L)
			break;
		*nanoseconds = (uint64_t)(number * units[i].length + 0.5L);
		return 0;
	}
	return fail(EINVAL, "bad time '%s': give a number with ns, us, ms, s or m, as in 1.5ms",
		    text);
}
