/* user/base/bytes.h and file.h. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#include "user/base/bytes.h"
#include "user/base/file.h"

TEST(what_is_put_is_scanned_back)
{
	for (int bits = 0; bits < 64; bits++) {
		uint64_t value = next_random() >> bits;
		byte_vec bytes = { 0 };
		struct scanner scanner;

		bytes_put_number(&bytes, value);
		bytes_put_text(&bytes, "text");
		bytes_put_fixed(&bytes, value, 8);
		bytes_put_fixed(&bytes, -bits, 2);
		scanner = scanner_over(bytes.items, bytes.count);
		assert_int_equal(scan_number(&scanner), value);
		assert_string_equal(scan_text(&scanner), "text");
		assert_int_equal(scan_fixed(&scanner, 8), value);
		assert_int_equal(scan_signed(&scanner, 2), -bits);
		assert_int_equal(scan_left(&scanner), 0);
		assert_false(scanner.overrun);
		vec_free(&bytes);
	}
}

TEST(encodings_are_leb128_and_little_endian)
{
	byte_vec bytes = { 0 };

	bytes_put_number(&bytes, 624485);
	bytes_put_fixed(&bytes, 0x0102, 2);
	assert_int_equal(bytes.count, 5);
	assert_memory_equal(bytes.items, "\xe5\x8e\x26\x02\x01", 5);
	vec_free(&bytes);
}

TEST(reading_past_the_end_gives_nothing_and_is_noted)
{
	struct scanner scanners[4];

	for (int i = 0; i < 4; i++)
		scanners[i] = scanner_over("\x81\x82\x83", 3);
	assert_int_equal(scan_number(&scanners[0]), 0);
	assert_int_equal(scan_fixed(&scanners[1], 4), 0);
	assert_string_equal(scan_text(&scanners[2]), "");
	assert_true(scan_part(&scanners[3], UINT64_MAX).overrun);
	for (int i = 0; i < 4; i++)
		assert_true(scanners[i].overrun);
}

TEST(number_of_more_than_64_bits_is_an_overrun)
{
	struct scanner scanner = scanner_over("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);

	assert_int_equal(scan_number(&scanner), 0);
	assert_true(scanner.overrun);
}

TEST(files_are_written_and_read_whole)
{
	int fd = memfd_create("file", 0);
	byte_vec written = { 0 }, read = { 0 };
	uint8_t part[4];

	for (int i = 0; i < 20000; i++)
		vec_push(&written, next_random());
	assert_int_equal(file_write(fd, written.items, written.count), 0);
	assert_int_equal(file_read_at(fd, part, 4, 19996), 0);
	assert_memory_equal(part, written.items + 19996, 4);
	assert_int_equal(file_read_at(fd, part, 4, 19997), -ENODATA);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(file_read_rest(fd, &read), 0);
	assert_int_equal(read.count, written.count);
	assert_memory_equal(read.items, written.items, written.count);
	close(fd);
	assert_int_equal(file_write(fd, part, 4), -EBADF);
	vec_free(&written);
	vec_free(&read);
}

TEST(fields_are_found_only_at_the_start_of_a_line)
{
	static const char text[] = "PPid:\t1\nPid: \t2\n";

	assert_string_equal(file_text_field(text, "Pid:"), "2\n");
	assert_int_equal(*file_text_field(text, "PPid:"), '1');
	assert_null(file_text_field(text, "id:"));
	assert_null(file_text("/nonexistent/%d", 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_put_is_scanned_back),
		cmocka_unit_test(encodings_are_leb128_and_little_endian),
		cmocka_unit_test(reading_past_the_end_gives_nothing_and_is_noted),
		cmocka_unit_test(number_of_more_than_64_bits_is_an_overrun),
		cmocka_unit_test(files_are_written_and_read_whole),
		cmocka_unit_test(fields_are_found_only_at_the_start_of_a_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
