#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/unit/views.h"
#include "user/record/sources/syscalls/syscalls.h"
#include "user/view/value_text.h"

static struct value_builder builder;

static void assert_values(const uint8_t *values, const char *expected)
{
	struct output *output = output_open(empty_file(), &(struct output_style){ COLORING_AUTO });

	output_values(output, QUOTE_TERMINAL, values);
	assert_wrote(output, expected);
	value_builder_free(&builder);
}

#define assert_call(name, expected, ...)                                                  \
	assert_values(syscall_put_arguments(&builder, SYS_##name,                         \
					    (uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ }, \
					    (const char *[]){ "a", NULL }),               \
		      expected)

#define assert_result(name, result, expected) \
	assert_values(syscall_put_result(&builder, SYS_##name, result), expected)

TEST(numbers_have_their_own_names_or_none)
{
	assert_string_equal(syscall_name(SYS_openat), "openat");
	assert_string_equal(syscall_name(SYS_mmap), "mmap");
	assert_string_equal(syscall_name(462), "mseal");
	assert_null(syscall_name(400));
	assert_null(syscall_name(UINT32_MAX));
}

TEST(strings_and_descriptors_are_known)
{
	assert_int_equal(syscall_string_arguments(SYS_renameat2), 0xa);
	assert_true(syscall_takes_descriptor(SYS_read));
	assert_false(syscall_takes_descriptor(SYS_openat));
	for (uint32_t number = 0; number < 600; number++)
		assert_in_range(__builtin_popcount(syscall_string_arguments(number)), 0, 2);
}

TEST(flags_are_named)
{
	assert_call(openat, "AT_FDCWD, \"a\", O_RDONLY|O_CLOEXEC", AT_FDCWD, 1, O_CLOEXEC, 7);
	assert_call(openat, "3, \"a\", O_RDONLY|O_DIRECTORY", 3, 1, O_DIRECTORY, 7);
	assert_call(openat, "3, \"a\", O_RDWR|O_SYNC|O_TMPFILE, 0600", 3, 1,
		    O_RDWR | O_SYNC | O_TMPFILE, 0600);
	assert_call(mmap, "NULL, 1048576, PROT_NONE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0", 0, 1 << 20,
		    0, MAP_PRIVATE | MAP_ANONYMOUS, UINT32_MAX);
	assert_call(futex, "0x10, FUTEX_WAKE_PRIVATE, 1", 16, FUTEX_WAKE_PRIVATE, 1, 9, 9, 9);
	assert_call(socket, "AF_INET, SOCK_SEQPACKET|SOCK_CLOEXEC, 0", AF_INET,
		    SOCK_SEQPACKET | SOCK_CLOEXEC);
	assert_call(clone, "CLONE_VM|SIGCHLD, NULL, NULL, NULL, NULL", CLONE_VM | SIGCHLD);
	assert_call(kill, "-1, SIGRT_2", -1, 34);
}

TEST(what_has_no_name_stays_a_number)
{
	assert_call(mprotect, "0x10, 1, PROT_READ|0x100", 16, 1, PROT_READ | 0x100);
	assert_call(kill, "1, 0", 1, 0);
	assert_call(lseek, "0, -5, 99", 0, -5, 99);
	assert_call(setsockopt, "3, IPPROTO_TCP, 1, NULL, 4", 3, 6, 1, 0, 4);
	assert_call(symlinkat, "\"a\", 3, 0x20", 16, 3, 32);
}

TEST(results_name_their_errors)
{
	assert_result(openat, -2, "-1 ENOENT");
	assert_result(read, -512, "? ERESTARTSYS");
	assert_result(read, -999, "-1 (errno 999)");
	assert_result(read, 1000000, "1000000");
	assert_result(mmap, 0x7f0000, "0x7f0000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_their_own_names_or_none),
		cmocka_unit_test(strings_and_descriptors_are_known),
		cmocka_unit_test(flags_are_named),
		cmocka_unit_test(what_has_no_name_stays_a_number),
		cmocka_unit_test(results_name_their_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
