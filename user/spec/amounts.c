#include "user/spec/amounts.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "user/base/error.h"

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
