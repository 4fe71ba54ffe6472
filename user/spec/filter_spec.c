#include "user/spec/filter_spec.h"

#include <errno.h>
#include <strings.h>

#include "user/base/clock.h"
#include "user/base/error.h"

void filter_spec_free(struct filter_spec *spec)
{
	patterns_free(&spec->only);
	patterns_free(&spec->never);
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
