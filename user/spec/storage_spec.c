#include "user/spec/storage_spec.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"

#define SMALLEST_SIZE 4096

int parse_storage_size(const char *option, const char *text, uint64_t *size)
{
	if (parse_bytes(text, size))
		return fail(EINVAL, "%s: %s", option, failure());
	if (*size < SMALLEST_SIZE)
		return fail(EINVAL, "%s %s is too small for a recording; give 4K or more", option,
			    text);
	return 0;
}

/* A C++ name may have a `>` of its own. */
int storage_spec_add_slow_call(struct storage_spec *spec, const char *text, enum matching matching)
{
	const char *sign = strrchr(text, '>');
	size_t length = sign ? sign - text : 0;
	uint64_t time;
	char *name;
	int status;

	while (length && text[length - 1] == ' ')
		length--;
	if (!length || parse_duration(sign + 1 + strspn(sign + 1, " "), &time))
		return fail(EINVAL,
			    "bad --snapshot-on '%s': give FUNC>TIME in quotes, as in 'main>10ms'",
			    text);
	name = text_copy_part(text, length);
	status = patterns_add_as(&spec->slow_functions, name, false, matching);
	free(name);
	if (status)
		return status;
	vec_push(&spec->slow_times, time);
	if (vec_last(&spec->slow_functions)->condition.index)
		return fail(EINVAL, "bad --snapshot-on '%s': it takes no if: condition", text);
	return 0;
}

uint64_t storage_spec_limit(struct storage_spec *spec, const struct subject *function)
{
	uint64_t limit = NEVER_SLOW;

	for (size_t i = 0; i < spec->slow_functions.count; i++)
		if (pattern_matches(&spec->slow_functions.items[i], function) &&
		    spec->slow_times.items[i] < limit - 1)
			limit = spec->slow_times.items[i] + 1;
	return limit;
}

void storage_spec_free(struct storage_spec *spec)
{
	patterns_free(&spec->slow_functions);
	vec_free(&spec->slow_times);
}
