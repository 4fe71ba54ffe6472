/* What is written is what is read. */
#include <errno.h>
#include <fcntl.h>

#include "tests/unit/recordings.h"
#include "user/store/format.h"
#include "user/store/task_reader.h"

static void assert_task_reads(struct reader *reader, uint32_t number, const event_vec *expected)
{
	event_vec events = read_task(reader, number);

	assert_events_equal(&events, expected);
	vec_free(&events);
}

TEST(test_interleaved_tasks_round_trip)
{
	enum {
		TASKS = 3
	};

	for (uint64_t round = 0; round < 20; round++) {
		uint64_t seed = round;
		struct catalog catalog = { 0 };
		event_vec events[TASKS];
		struct reader *reader;
		int fd;

		for (int i = 0; i < TASKS; i++)
			events[i] = random_events(&catalog, &seed, random_below(&seed, 40000));
		fd = record_interleaved(&catalog, events, TASKS, &seed, 30000);
		reader = open_reader(fd);
		for (int i = 0; i < TASKS; i++) {
			assert_task_reads(reader, i, &events[i]);
			vec_free(&events[i]);
		}
		assert_true(reader_is_complete(reader));
		assert_false(reader_is_damaged(reader));
		reader_free(reader);
		catalog_free(&catalog);
		close(fd);
	}
}

TEST(test_catalog_round_trips_in_increments)
{
	struct catalog catalog = { 0 };
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	const struct catalog *read;
	struct reader *reader;

	function_named(&catalog, "main");
	catalog_add_fact(&catalog, "note", "first");
	assert_int_equal(writer_flush(writer), 0);
	catalog_add_module(&catalog, "/lib/libbig.so", NULL);
	for (uint32_t i = 0; i < 100000; i++)
		catalog_add_function(&catalog, "a_name_of_some_length", 1ULL << 40 | i, i, i & 1);
	vec_push(&catalog.omissions,
		 (struct catalog_omission){ 7, catalog_add_text(&catalog, "why") });
	vec_push(&catalog.mappings, (struct catalog_mapping){ 5, UINT64_MAX, 100, 1 });
	catalog_add_fact(&catalog, "note", "%s", "second\033[2J\n");
	assert_int_equal(writer_finish(writer), 0);

	reader = open_reader(fd);
	read = reader_catalog(reader);
	assert_false(reader_is_damaged(reader));
	assert_string_equal(read->modules.items[0].build_id, "abcd");
	assert_string_equal(read->modules.items[1].path, "/lib/libbig.so");
	assert_int_equal(read->modules.items[1].first_function, 1);
	assert_int_equal(read->modules.items[1].function_count, 100000);
	assert_int_equal(vec_last(&read->functions)->address, 1ULL << 40 | 99999);
	assert_int_equal(vec_last(&read->functions)->size, 99999);
	assert_true(vec_last(&read->functions)->library_call);
	assert_string_equal(read->texts.items[read->omissions.items[0].reason], "why");
	assert_memory_equal(read->mappings.items, catalog.mappings.items,
			    sizeof(struct catalog_mapping));
	assert_int_equal(read->facts.count, 2);
	assert_string_equal(catalog_fact(read, "note"), "second?[2J?");
	reader_free(reader);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_equal_texts_share_a_number)
{
	struct catalog catalog = { 0 };

	assert_int_equal(catalog_add_text(&catalog, "one"), 0);
	assert_int_equal(catalog_add_text(&catalog, "two"), 1);
	assert_int_equal(catalog_add_text(&catalog, "one"), 0);
	assert_int_equal(catalog.texts.count, 2);
	catalog_free(&catalog);
}

TEST(test_deep_recursion_takes_linear_space)
{
	enum {
		DEPTH = 1000000
	};
	struct catalog catalog = { 0 };
	event_vec events = { 0 };
	uint64_t seed = 1, time = 0;
	struct reader *reader;
	int fd;

	function_named(&catalog, "recurse");
	for (int i = 0; i < 2 * DEPTH; i++)
		vec_push(&events, (struct event){ .time = time += random_below(&seed, 100),
						  .kind = i < DEPTH ? EVENT_ENTRY : EVENT_EXIT });
	fd = record_interleaved(&catalog, &events, 1, &seed, UINT64_MAX);
	assert_in_range(lseek(fd, 0, SEEK_END), DEPTH, 5 * DEPTH);
	reader = open_reader(fd);
	assert_task_reads(reader, 0, &events);
	reader_free(reader);
	vec_free(&events);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_task_name_is_the_last_one)
{
	int fd = record_scripts(&(struct catalog){ 0 }, SCRIPTS("7Nfirst 8Nlast", "5>f 6<", ""));
	struct reader *reader = open_reader(fd);

	assert_string_equal(reader_task_name(reader, 0), "last");
	assert_string_equal(reader_task_name(reader, 1), "program");
	assert_string_equal(reader_task_name(reader, 2), "program");
	assert_int_equal(reader_start(reader), 5);
	reader_free(reader);
	close(fd);
}

TEST(test_full_disk_is_reported)
{
	struct catalog catalog = { 0 };
	int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
	struct writer *writer = writer_create(fd, &catalog);

	assert_int_equal(writer_flush(writer), -ENOSPC);
	assert_int_equal(writer_finish(writer), -ENOSPC);
	assert_non_null(strstr(failure(), "No space left"));
	close(fd);
}

TEST(test_other_files_and_newer_versions_are_refused)
{
	int fd = record_scripts(&(struct catalog){ 0 }, SCRIPTS("1>f 2<"));
	uint8_t newer = FORMAT_VERSION + 1;
	struct reader *reader;

	assert_int_equal(pwrite(fd, &newer, 1, 8), 1);
	assert_int_equal(reader_open(fd, "test", &reader), -ENOTSUP);
	assert_non_null(strstr(failure(), "newer uktrace"));
	assert_int_equal(pwrite(fd, "#", 1, 0), 1);
	assert_int_equal(reader_open(fd, "test", &reader), -EINVAL);
	assert_non_null(strstr(failure(), "not a uktrace recording"));
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_interleaved_tasks_round_trip),
		cmocka_unit_test(test_catalog_round_trips_in_increments),
		cmocka_unit_test(test_equal_texts_share_a_number),
		cmocka_unit_test(test_deep_recursion_takes_linear_space),
		cmocka_unit_test(test_task_name_is_the_last_one),
		cmocka_unit_test(test_full_disk_is_reported),
		cmocka_unit_test(test_other_files_and_newer_versions_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
