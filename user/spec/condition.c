#include "user/spec/condition.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/base/text.h"

enum outcome {
	LESS = 1,
	EQUAL = 2,
	MORE = 4,
	SHARES_BITS = 8
};

static const struct {
	const char *sign;
	uint8_t outcomes;
} comparisons[] = {
	{ "==", EQUAL }, { "!=", LESS | MORE }, { ">=", MORE | EQUAL }, { "<=", LESS | EQUAL },
	{ ">", MORE },	 { "<", LESS },		{ "&", SHARES_BITS },
};

int condition_parse(const char *text, struct condition *condition)
{
	char *sign = "", *end;
	long index = text_starts_with(text, "arg") ? strtol(text + strlen("arg"), &sign, 10) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(comparisons) && index > 0 && index <= UINT8_MAX; i++) {
		const char *number;

		if (!text_starts_with(sign, comparisons[i].sign))
			continue;
		number = sign + strlen(comparisons[i].sign);
		errno = 0;
		*condition = (struct condition){ index, comparisons[i].outcomes,
						 strtoull(number, &end, 0) };
		if (end > number && !*end && !errno)
			return 0;
	}
	return fail(EINVAL,
		    "bad condition 'if:%s': write argN, one of == != > >= < <= &, "
		    "and a number, as in if:arg1>3",
		    text);
}

bool condition_holds(const struct condition *condition, int64_t argument)
{
	unsigned outcome = argument < condition->operand ? LESS : EQUAL;

	if (argument > condition->operand)
		outcome = MORE;
	if (argument & condition->operand)
		outcome |= SHARES_BITS;
	return outcome & condition->comparison;
}
