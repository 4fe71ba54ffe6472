#include "user/spec/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <errno.h>
#include <pcre2.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/spec/posix_regex.h"

/* Steps of backtracking: from each place in a name at first, and else from all of them together. */
#define QUICK_STEPS 100
#define MOST_STEPS 1000000

/* Of one match, in KiB. */
#define MOST_MEMORY (64 << 10)

/* After so many matches beyond the limits, an expression is no longer tried. */
#define MOST_OVERRUNS 20

struct regex {
	char *text;
	pcre2_code *searching, *anchored; /* PCRE2 counts steps anew at each place that it tries */
	pcre2_match_context *limits;
	unsigned overruns;
};

static pcre2_code *compile(const char *text, uint32_t options)
{
	PCRE2_UCHAR reason[200];
	PCRE2_SIZE offset;
	int error;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
			      options | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error, &offset, NULL);

	if (!code) {
		pcre2_get_error_message(error, reason, sizeof(reason));
		fail(EINVAL, "%s", reason);
	}
	return code;
}

int regex_compile(const char *text, struct regex **result)
{
	char *translated = posix_regex_translate(text),
	     *whole = text_format(".*?(?:%s)", translated);
	struct regex *regex = allocate(struct regex);

	regex->searching = compile(translated, 0);
	regex->anchored = regex->searching ? compile(whole, PCRE2_ANCHORED) : NULL;
	free(translated);
	free(whole);
	if (!regex->anchored) {
		regex_free(regex);
		return -EINVAL;
	}
	regex->text = text_copy(text);
	regex->limits = pcre2_match_context_create(NULL);
	pcre2_set_heap_limit(regex->limits, MOST_MEMORY);
	*result = regex;
	return 0;
}

void regex_free(struct regex *regex)
{
	if (!regex)
		return;
	pcre2_match_context_free(regex->limits);
	pcre2_code_free(regex->searching);
	pcre2_code_free(regex->anchored);
	free(regex->text);
	free(regex);
}

size_t regex_size(const struct regex *regex)
{
	size_t size = 0;

	pcre2_pattern_info(regex->anchored, PCRE2_INFO_SIZE, &size);
	return 2 * size + strlen(regex->text);
}

static int match(struct regex *regex, const pcre2_code *code, const char *subject, uint32_t steps)
{
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	int result;

	pcre2_set_match_limit(regex->limits, steps);
	result = pcre2_match(code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0, data,
			     regex->limits);
	pcre2_match_data_free(data);
	return result;
}

bool regex_matches(struct regex *regex, const char *subject)
{
	int result;

	if (regex->overruns >= MOST_OVERRUNS)
		return false;
	result = match(regex, regex->searching, subject, QUICK_STEPS);
	if (result == PCRE2_ERROR_MATCHLIMIT)
		result = match(regex, regex->anchored, subject, MOST_STEPS);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH && !regex->overruns++)
		notice("pattern '%.200s' backtracks too much, so it may miss names; give a simpler one",
		       regex->text);
	return result >= 0;
}
