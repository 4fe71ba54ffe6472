/* Patterns mean what they mean to the C library, which is what uftrace matches with. */
#include <regex.h>
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/spec/regex.h"

static void make_up(char *text, const char *const *pieces, size_t count, size_t most)
{
	*text = 0;
	for (size_t left = 1 + next_random() % most; left; left--)
		text = stpcpy(text, pieces[next_random() % count]);
}

TEST(test_matches_are_those_of_regexec)
{
	// clang-format off
	static const char *const syntax[] = {
		"a", "b", "_", ".", "a*", "b+", ".?", "a**", "b+?", "a*+", "a{,2}", "b{2}", "(a|b_)",
		"(ab)+", "|", ")", "^", "$", "\\<", "\\>", "\\b", "\\w", "\\d", "\\.", "\\(", "[a\\]",
		"[]a]", "[^]b]", "[[:alpha:]:]", "[a-d]",
	};
	// clang-format on
	static const char *const letters[] = { "a", "b", "d", "_", ":", "\\", "]", ")", ".", "1" };
	char pattern[128], name[16];
	size_t matches = 0;

	for (int i = 0; i < 3000; i++) {
		struct regex *ours;
		regex_t theirs;

		make_up(pattern, syntax, ARRAY_SIZE(syntax), 5);
		assert_int_equal(regcomp(&theirs, pattern, REG_EXTENDED | REG_NOSUB), 0);
		assert_int_equal(regex_compile(pattern, &ours), 0);
		for (int j = 0; j < 30; j++) {
			make_up(name, letters, ARRAY_SIZE(letters), 8);
			if (regex_matches(ours, name) != !regexec(&theirs, name, 0, NULL, 0))
				fail_msg("'%s' differs on '%s'", pattern, name);
			matches += regex_matches(ours, name);
		}
		regfree(&theirs);
		regex_free(ours);
	}
	assert_in_range(matches, 9000, 81000);
}

TEST(test_a_long_name_may_need_many_steps)
{
	char *name = text_format("std::%0*d::find<%0*d>", 3000, 1, 3000, 2);
	struct regex *regex;

	assert_int_equal(regex_compile("td.*find.*2>", &regex), 0);
	assert_true(regex_matches(regex, name));
	regex_free(regex);
	free(name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_matches_are_those_of_regexec),
		cmocka_unit_test(test_a_long_name_may_need_many_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
