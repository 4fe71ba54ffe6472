/* user/spec: triggers, time ranges, source locations and the items of -A and -R. */
#include <errno.h>

#include "tests/unit/unit.h"

#include "user/spec/argument_spec.h"
#include "user/spec/filter_spec.h"

TEST(test_a_trigger_mixes_actions_a_module_and_a_condition)
{
	struct filter_spec spec = { .depth = 3 };

	assert_int_equal(filter_spec_add(&spec, "f@backtrace", 0), 0);
	assert_int_equal(filter_spec_reach(&spec), 3);
	assert_int_equal(filter_spec_add(&spec, "g@libm,filter,depth=2,if:arg2>=-1,time=1us", 0),
			 0);
	assert_string_equal(spec.only.items[0].text, "g@libm");
	assert_int_equal(spec.only.items[0].condition.index, 2);
	assert_int_equal(spec.triggers.items[1].actions, ACTION_DEPTH | ACTION_TIME);
	assert_int_equal(spec.triggers.items[1].time, 1000);
	assert_int_equal(filter_spec_reach(&spec), 0);
	filter_spec_free(&spec);
}

TEST(test_a_range_keeps_every_digit)
{
	struct time_range range;

	assert_int_equal(parse_time_range("9502716.387320101~1.5ms", &range), 0);
	assert_int_equal(range.start.time, 9502716387320101);
	assert_int_equal(range.stop.time, 1500000);
	assert_true(!range.start.is_elapsed && range.stop.is_elapsed);
	assert_int_equal(parse_time_range("~2.5", &range), 0);
	assert_false(range.start.is_given);
	assert_int_equal(range.stop.time, 2500000000);
}

static bool locates(const char *text, enum matching matching)
{
	struct filter_spec spec = { .matching = matching };
	bool matches;

	assert_int_equal(filter_spec_add_location(&spec, text), 0);
	matches = pattern_matches_path(spec.locations.items, "src/net/socket.c");
	filter_spec_free(&spec);
	return matches;
}

TEST(test_a_location_is_a_file_or_a_folder)
{
	assert_true(locates("socket.c", MATCH_REGEX) && locates("net/", MATCH_REGEX));
	assert_true(locates("src/net", MATCH_REGEX) && locates("sock*", MATCH_GLOB));
	assert_false(locates("et", MATCH_REGEX) || locates("ket.c", MATCH_GLOB));
}

TEST(test_items_have_formats_sizes_and_places)
{
	argument_vec items = { 0 };

	assert_int_equal(arguments_parse("arg3/x16%rdi,fparg1/80%stack+2,retval/t24:a::b,arg1/c",
					 &items, NULL),
			 0);
	assert_true(items.items[0].index == 3 && items.items[0].format == 'x' &&
		    items.items[0].size == 2);
	assert_string_equal(items.items[0].registers, "rdi");
	assert_true(items.items[1].source == ARGUMENT_REAL && items.items[1].size == 10 &&
		    items.items[1].stack_slot == 2);
	assert_true(items.items[2].source == ARGUMENT_RESULT && items.items[2].size == 24);
	assert_string_equal(items.items[2].type, "a::b");
	assert_int_equal(items.items[3].size, 1);
	vec_free(&items);
}

TEST(test_bad_items_are_refused)
{
	static const char *const bad[] = { "",		 "arg",	     "arg0",	"arg1/",  "arg1/q",
					   "arg1/d7",	 "arg1/f16", "arg1/s8", "arg1/e", "arg1%",
					   "arg1%stack", "fparg1/x", "retval1" };
	argument_vec items = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(arguments_parse(bad[i], &items, NULL), -EINVAL);
	assert_int_equal(items.count, 0);
}

TEST(test_an_expression_never_overrides_a_name)
{
	static const char *const rules[] = { ".@arg2/u", "f@arg1/x,arg2/i", "^f@arg1/s,arg3",
					     "f@other,arg4" };
	struct argument_spec spec = { 0 };
	argument_vec known = { 0 }, items = { 0 };
	char formats[8] = "";

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		assert_int_equal(argument_spec_add(&spec, rules[i], MATCH_REGEX), 0);
	argument_spec_apply(&spec, &(struct subject){ "f", "f", "program" }, &known, &items);
	for (size_t i = 0; i < items.count; i++)
		formats[i] = items.items[i].format;
	assert_string_equal(formats, "ixd");
	argument_spec_free(&spec);
	vec_free(&items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_trigger_mixes_actions_a_module_and_a_condition),
		cmocka_unit_test(test_a_range_keeps_every_digit),
		cmocka_unit_test(test_a_location_is_a_file_or_a_folder),
		cmocka_unit_test(test_items_have_formats_sizes_and_places),
		cmocka_unit_test(test_bad_items_are_refused),
		cmocka_unit_test(test_an_expression_never_overrides_a_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
