/* user/spec: patterns, depths and times. */
#include <errno.h>

#include "tests/unit/unit.h"

#include "user/base/error.h"
#include "user/spec/amounts.h"
#include "user/spec/filter_spec.h"

static bool matches(const char *text, const struct subject *subject)
{
	pattern_vec patterns = { 0 };
	bool matched;

	assert_int_equal(patterns_add(&patterns, text, false), 0);
	matched = patterns_match(&patterns, subject);
	assert_int_equal(patterns.items[0].matched, matched);
	patterns_free(&patterns);
	return matched;
}

static bool matches_name(const char *text, const char *name)
{
	return matches(text, &(struct subject){ name, "_Zsymbol", "program", false });
}

TEST(plain_name_matches_whole)
{
	assert_true(matches_name("read", "read"));
	assert_true(matches_name("_Zsymbol", "read"));
	assert_false(matches_name("read", "pread"));
	assert_false(matches_name("read", "readv"));
}

TEST(regular_expression_matches_anywhere)
{
	assert_true(matches_name(".", "read"));
	assert_true(matches_name("rea.", "preadv"));
	assert_true(matches_name("^(read|write)$", "write"));
	assert_false(matches_name("^read", "pread"));
}

TEST(names_with_special_characters_match_themselves)
{
	assert_true(matches_name("program+0x1130", "program+0x1130"));
	assert_true(matches_name("K::operator[]", "K::operator[]"));
	assert_true(matches_name("K::operator()", "K::operator()"));
	assert_true(matches_name("operator new[]", "operator new[]"));
	assert_false(matches_name("K::operator+", "K::operator+="));
	assert_true(matches_name("operator.*", "K::operator+="));
}

TEST(module_is_the_start_of_a_file_name_or_plt)
{
	const struct subject own = { "read", "read", "libc.so.6", false };
	const struct subject call = { "read", "read", "program", true };

	assert_true(matches("read@libc", &own));
	assert_true(matches(".@/lib/libc.so.6", &own));
	assert_false(matches("read@libm", &own));
	assert_false(matches("read@plt", &own));
	assert_true(matches("read@plt", &call));
	assert_true(matches("read@PLT", &call));
}

TEST(bad_patterns_are_named_and_not_added)
{
	static const char *const bad[] = { "", "@m", "f@", "f@a@b", "f@depth=1", "a(", "[z-a]" };
	pattern_vec patterns = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(patterns_add(&patterns, bad[i], false), -EINVAL);
		assert_non_null(strstr(failure(), bad[i]));
	}
	assert_int_equal(patterns.count, 0);
}

TEST(depth_is_a_positive_number)
{
	static const char *const bad[] = { "", "0", "-1", "2x", "1.5", "4294967297" };
	uint32_t depth;

	assert_int_equal(parse_depth("12", &depth), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_depth(bad[i], &depth), -EINVAL);
	assert_int_equal(depth, 12);
}

static uint64_t duration(const char *text)
{
	uint64_t nanoseconds;

	assert_int_equal(parse_duration(text, &nanoseconds), 0);
	return nanoseconds;
}

TEST(times_have_units_and_fractions)
{
	assert_int_equal(duration("0"), 0);
	assert_int_equal(duration("15"), 15);
	assert_int_equal(duration("15ns"), 15);
	assert_int_equal(duration("0.001us"), 1);
	assert_int_equal(duration("1.1ms"), 1100000);
	assert_int_equal(duration("2SEC"), 2000000000);
	assert_int_equal(duration("1m"), 60000000000);
}

TEST(bad_times_are_refused)
{
	static const char *const bad[] = { "",	    "ms",   "-1ms", "1e3", "0x10",
					   "1.2.3", "1 ms", "1h",   "nan", "99999999999m" };
	uint64_t nanoseconds;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_duration(bad[i], &nanoseconds), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_name_matches_whole),
		cmocka_unit_test(regular_expression_matches_anywhere),
		cmocka_unit_test(names_with_special_characters_match_themselves),
		cmocka_unit_test(module_is_the_start_of_a_file_name_or_plt),
		cmocka_unit_test(bad_patterns_are_named_and_not_added),
		cmocka_unit_test(depth_is_a_positive_number),
		cmocka_unit_test(times_have_units_and_fractions),
		cmocka_unit_test(bad_times_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
