#include "user/spec/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <errno.h>
#include <pcre2.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/base/text.h"

/* Of one match: its steps of backtracking, and its memory in KiB. */
#define MOST_STEPS 1000000
#define MOST_MEMORY (64 << 10)

/* After so many matches beyond the limits, an expression is no longer tried. */
#define MOST_OVERRUNS 20

struct regex {
	char *text;
	pcre2_code *code;
	pcre2_match_context *limits;
	unsigned overruns;
};

int regex_compile(const char *text, struct regex **regex)
{
	PCRE2_UCHAR reason[200];
	PCRE2_SIZE offset;
	int error;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
			      PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error, &offset, NULL);

	if (!code) {
		pcre2_get_error_message(error, reason, sizeof(reason));
		return fail(EINVAL, "%s", reason);
	}
	*regex = allocate(struct regex);
	**regex = (struct regex){ text_copy(text), code, pcre2_match_context_create(NULL) };
	pcre2_set_match_limit((*regex)->limits, MOST_STEPS);
	pcre2_set_heap_limit((*regex)->limits, MOST_MEMORY);
	return 0;
}

void regex_free(struct regex *regex)
{
	if (!regex)
		return;
	pcre2_match_context_free(regex->limits);
	pcre2_code_free(regex->code);
	free(regex->text);
	free(regex);
}

size_t regex_size(const struct regex *regex)
{
	size_t size = 0;

	pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &size);
	return size + strlen(regex->text);
}

bool regex_matches(struct regex *regex, const char *subject)
{
	pcre2_match_data *data;
	int result;

	if (regex->overruns >= MOST_OVERRUNS)
		return false;
	data = pcre2_match_data_create(1, NULL);
	result = pcre2_match(regex->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0, data,
			     regex->limits);
	pcre2_match_data_free(data);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH && !regex->overruns++)
		notice("pattern '%.200s' backtracks too much, so it may miss names; give a simpler one",
		       regex->text);
	return result >= 0;
}
