/* user/base/text.h and error.h. */
#include <errno.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

#include "user/base/error.h"
#include "user/base/text.h"

TEST(texts_are_copied_and_formatted)
{
	assert_text(text_copy(""), "");
	assert_text(text_copy_part("main@plt", 4), "main");
	assert_text(text_format("%s+%#x", "program", 16), "program+0x10");
	assert_string_equal(text_file_name("/lib/libc.so"), "libc.so");
	assert_string_equal(text_file_name("libc.so"), "libc.so");
	assert_string_equal(text_plural(0), "s");
	assert_string_equal(text_plural(1), "");
}

TEST(lists_hold_names_and_prefixes)
{
	static const char *const list[] = { "exit", "__x86_*", NULL };

	assert_true(text_in_list("exit", list));
	assert_true(text_in_list("__x86_", list));
	assert_true(text_in_list("__x86_return_thunk", list));
	assert_false(text_in_list("exi", list));
	assert_false(text_in_list("exits", list));
	assert_false(text_in_list("__x86", list));
	assert_false(text_in_list("", list));
}

TEST(control_characters_are_replaced_and_other_text_is_kept)
{
	assert_text(text_make_printable(text_copy("a\033[2J\n\177")), "a?[2J??");
	assert_text(text_make_printable(text_copy("\xc2\x9bm")), "??m");
	assert_text(text_make_printable(text_copy("größe µs \xc2")), "größe µs \xc2");
}

TEST(failure_can_be_wrapped_in_another)
{
	errno = ENOENT;
	assert_int_equal(fail_errno("cannot open %s", "x"), -ENOENT);
	assert_int_equal(fail(EINVAL, "no plan: %s", failure()), -EINVAL);
	assert_string_equal(failure(), "no plan: cannot open x: No such file or directory");
}

TEST(failure_without_an_errno_is_still_one)
{
	errno = 0;
	assert_int_equal(fail_errno("cannot read"), -EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(texts_are_copied_and_formatted),
		cmocka_unit_test(lists_hold_names_and_prefixes),
		cmocka_unit_test(control_characters_are_replaced_and_other_text_is_kept),
		cmocka_unit_test(failure_can_be_wrapped_in_another),
		cmocka_unit_test(failure_without_an_errno_is_still_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
