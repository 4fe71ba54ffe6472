/* The writer never makes a recording that the reader would refuse. */
#include <errno.h>

#include "tests/unit/recordings.h"
#include "user/store/limits.h"
#include "user/store/task_reader.h"

#define EXCESS 1000

TEST(test_calls_past_the_depth_limit_are_marked_as_lost)
{
	struct catalog catalog = { 0 };
	uint32_t function = function_named(&catalog, "f");
	uint32_t name = catalog_add_text(&catalog, "task");
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	struct task_writer *task = writer_begin_task(
		writer, catalog_add_task(&catalog, (struct catalog_task){ .name = name }));
	struct event_sink sink = task_writer_sink(task);
	uint64_t frames = DEPTH_LIMIT + EXCESS, count = 0;
	struct task_reader *events;
	struct reader *reader;

	for (uint64_t time = 0; time < 2 * frames; time++)
		sink.put(sink.context,
			 &(struct event){ time, .function = function,
					  .kind = time < frames ? EVENT_ENTRY : EVENT_EXIT });
	task_writer_end(task);
	assert_int_equal(writer_finish(writer), 0);

	reader = open_reader(fd);
	events = reader_begin_task(reader, 0);
	for (struct event event; task_reader_next(events, &event); count++) {
		if (count < DEPTH_LIMIT)
			assert_true(event.kind == EVENT_ENTRY && event.time == count);
		else if (count == DEPTH_LIMIT)
			assert_true(event.kind == EVENT_LOST && event.value == 2 * EXCESS);
		else
			assert_true(event.kind == EVENT_EXIT &&
				    event.time == count - 1 + 2 * EXCESS);
	}
	assert_int_equal(count, 2 * DEPTH_LIMIT + 1);
	assert_false(reader_is_damaged(reader));
	task_reader_end(events);
	reader_free(reader);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_a_name_past_the_limit_is_cut)
{
	char *name = memset(allocate_array(char, NAME_LIMIT + 2), 'n', NAME_LIMIT + 1);
	struct catalog catalog = { 0 };
	const struct catalog *read;
	struct reader *reader;
	int fd = empty_file();

	function_named(&catalog, name);
	catalog_add_fact(&catalog, "cmdline", "%s", name);
	assert_int_equal(writer_finish(writer_create(fd, &catalog)), 0);
	reader = open_reader(fd);
	read = reader_catalog(reader);
	assert_string_equal(vec_last(&read->functions)->symbol + NAME_LIMIT - 4, "n...");
	assert_string_equal(catalog_fact(read, "cmdline"), name);
	reader_free(reader);
	catalog_free(&catalog);
	free(name);
	close(fd);
}

TEST(test_a_recording_ends_before_it_has_too_many_tasks)
{
	struct catalog catalog = { 0 };
	struct catalog_task task = { .name = catalog_add_text(&catalog, "task") };
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	struct reader *reader;

	while (catalog.tasks.count < TASK_LIMIT)
		catalog_add_task(&catalog, task);
	assert_int_equal(writer_flush(writer), 0);
	catalog_add_task(&catalog, task);
	assert_int_equal(writer_finish(writer), -EFBIG);
	assert_non_null(strstr(failure(), "more than 4194304 tasks"));
	catalog_free(&catalog);

	reader = open_reader(fd);
	assert_int_equal(reader_catalog(reader)->tasks.count, TASK_LIMIT);
	assert_false(reader_is_complete(reader));
	reader_free(reader);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_calls_past_the_depth_limit_are_marked_as_lost),
		cmocka_unit_test(test_a_name_past_the_limit_is_cut),
		cmocka_unit_test(test_a_recording_ends_before_it_has_too_many_tasks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
