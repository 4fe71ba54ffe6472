/* A recording that is cut short, damaged or hostile reads as far as it can, and says so. */
#include "tests/unit/recordings.h"
#include "user/model/trace_open.h"
#include "user/store/format.h"
#include "user/view/export/exports.h"
#include "user/view/text/views.h"
#include "user/view/view.h"

#define TASKS 2

struct sample {
	struct catalog catalog;
	event_vec events[TASKS];
	byte_vec bytes;
};

typedef VEC(size_t) offset_vec;

static int make_sample(void **state)
{
	struct sample *sample = *state = allocate(struct sample);
	uint64_t seed = 7;
	int fd;

	for (int i = 0; i < TASKS; i++)
		sample->events[i] = random_events(&sample->catalog, &seed, 600);
	fd = record_interleaved(&sample->catalog, sample->events, TASKS, &seed, 100);
	sample->bytes = contents_of(fd);
	return close(fd);
}

static int free_sample(void **state)
{
	struct sample *sample = *state;

	for (int i = 0; i < TASKS; i++)
		vec_free(&sample->events[i]);
	vec_free(&sample->bytes);
	catalog_free(&sample->catalog);
	free(sample);
	return 0;
}

static int file_with(const uint8_t *bytes, size_t size)
{
	int fd = empty_file();

	assert_int_equal(file_write(fd, bytes, size), 0);
	return fd;
}

static offset_vec chunk_offsets(const byte_vec *bytes)
{
	offset_vec offsets = { 0 };
	struct chunk_header header;

	for (size_t at = FILE_HEADER_SIZE; at < bytes->count;
	     at += CHUNK_HEADER_SIZE + header.stored_size) {
		assert_true(chunk_header_parse(bytes->items + at, &header));
		vec_push(&offsets, at);
	}
	return offsets;
}

TEST(test_every_truncation_reads_as_a_prefix)
{
	const struct sample *sample = *state;
	size_t longest = 0;

	for (size_t size = FILE_HEADER_SIZE; size < sample->bytes.count; size++) {
		int fd = file_with(sample->bytes.items, size);
		struct reader *reader = open_reader(fd);

		for (uint32_t task = 0; task < reader_catalog(reader)->tasks.count; task++) {
			event_vec events = read_task(reader, task), prefix = sample->events[task];

			assert_true(events.count <= prefix.count);
			longest = prefix.count = events.count;
			assert_events_equal(&events, &prefix);
			vec_free(&events);
		}
		assert_false(reader_is_complete(reader));
		assert_false(reader_is_damaged(reader));
		reader_free(reader);
		close(fd);
	}
	assert_int_equal(longest, sample->events[TASKS - 1].count);
}

/* Apart from the repairs, events are original ones in order, and none goes missing unmarked. */
static void assert_honest(const event_vec *events, const event_vec *original)
{
	bool marked = false;
	size_t next = 0;

	vec_each(event, events) {
		marked |= event->kind == EVENT_DAMAGED;
		if (event->kind == EVENT_DAMAGED || event->hidden ||
		    (marked && event->kind == EVENT_EXIT && event->manner == EXIT_UNOBSERVED))
			continue;
		while (marked && next < original->count &&
		       !events_equal(event, &original->items[next]))
			next++;
		assert_true(next < original->count && events_equal(event, &original->items[next]));
		next++;
	}
	assert_true(marked || next == original->count);
}

TEST(test_every_damaged_byte_is_noticed_and_invents_nothing)
{
	const struct sample *sample = *state;

	for (size_t at = FILE_HEADER_SIZE; at < sample->bytes.count; at++) {
		int fd = file_with(sample->bytes.items, sample->bytes.count);
		uint8_t flipped = sample->bytes.items[at] ^ 1 << at % 8;
		struct reader *reader;

		assert_int_equal(pwrite(fd, &flipped, 1, at), 1);
		reader = open_reader(fd);
		assert_int_equal(reader_catalog(reader)->tasks.count, TASKS);
		for (uint32_t task = 0; task < TASKS; task++) {
			event_vec events = read_task(reader, task);

			assert_well_formed(&events, reader_catalog(reader));
			assert_honest(&events, &sample->events[task]);
			vec_free(&events);
		}
		/* The end chunk's payload holds nothing. */
		assert_true(reader_is_damaged(reader) || sample->bytes.count - at <= 9);
		reader_free(reader);
		close(fd);
	}
}

TEST(test_frames_are_closed_and_reopened_around_a_missing_chunk)
{
	struct catalog catalog = { 0 };
	event_vec events = parse_script(&catalog, "1>main 2>a 3< 4>b 5Nnew 6>c 7< 8< 9<");
	event_vec expected = parse_script(&catalog, "1>main 2>a 2D 2<? 4>b 4Nnew 6>c 7< 8< 9<");
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	struct task_writer *task = writer_begin_task(writer, add_task(&catalog));
	off_t end_of_first;
	struct reader *reader;

	put_events(task_writer_sink(task), &(event_vec){ events.items, 2 });
	assert_int_equal(writer_flush(writer), 0);
	end_of_first = lseek(fd, 0, SEEK_CUR);
	put_events(task_writer_sink(task), &(event_vec){ events.items + 2, 3 });
	assert_int_equal(writer_flush(writer), 0);
	assert_int_equal(ftruncate(fd, lseek(fd, end_of_first, SEEK_SET)), 0);
	put_events(task_writer_sink(task), &(event_vec){ events.items + 5, 4 });
	task_writer_end(task);
	assert_int_equal(writer_finish(writer), 0);

	reader = open_reader(fd);
	vec_free(&events);
	events = read_task(reader, 0);
	vec_each(event, &expected)
		event->hidden = event->kind == EVENT_TASK_NAME;
	assert_events_equal(&events, &expected);
	reader_free(reader);
	vec_free(&events);
	vec_free(&expected);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_unknown_chunks_are_skipped)
{
	const struct sample *sample = *state;
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	byte_vec bytes = { 0 };
	struct reader *reader;
	event_vec events;
	int fd;

	file_header_put(&bytes);
	assert_int_equal(chunk_put(&bytes, compressor, (struct chunk_header){ .type = 999 },
				   &sample->bytes, (struct byte_range){ 0 }),
			 0);
	vec_append(&bytes, sample->bytes.items + FILE_HEADER_SIZE,
		   sample->bytes.count - FILE_HEADER_SIZE);
	fd = file_with(bytes.items, bytes.count);
	reader = open_reader(fd);
	events = read_task(reader, 0);
	assert_events_equal(&events, &sample->events[0]);
	assert_false(reader_is_damaged(reader));
	reader_free(reader);
	ZSTD_freeCCtx(compressor);
	vec_free(&events);
	vec_free(&bytes);
	close(fd);
}

static void mutate(struct chunk_header *header, byte_vec *payload, uint64_t *seed)
{
	for (uint64_t left = random_below(seed, 4); left && payload->count; left--) {
		uint64_t reach = random_below(seed, 2) || payload->count < 16 ? payload->count : 16;

		payload->items[random_below(seed, reach)] = random_below(seed, 256);
	}
	if (!random_below(seed, 8))
		header->task = random_below(seed, TASKS + 1);
	if (!random_below(seed, 8))
		header->first_time = random_below(seed, UINT64_MAX);
}

/* The sample with some of its chunks changed, under checksums that fit. */
static int forge(const struct sample *sample, uint64_t seed)
{
	int fd = file_with(sample->bytes.items, sample->bytes.count);
	offset_vec offsets = chunk_offsets(&sample->bytes);
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	byte_vec bytes = { 0 }, payload = { 0 };
	struct chunk_header header;

	file_header_put(&bytes);
	vec_each(offset, &offsets) {
		assert_true(chunk_header_read(fd, *offset, &header));
		assert_true(chunk_payload_read(fd, *offset, &header, decompressor, &payload));
		if (!random_below(&seed, 4))
			mutate(&header, &payload, &seed);
		assert_int_equal(
			chunk_put(&bytes, compressor, header, &payload, (struct byte_range){ 0 }),
			0);
	}
	close(fd);
	fd = file_with(bytes.items, bytes.count);
	ZSTD_freeCCtx(compressor);
	ZSTD_freeDCtx(decompressor);
	vec_free(&bytes);
	vec_free(&payload);
	vec_free(&offsets);
	return fd;
}

static void assert_shows_only_text(const struct view *view, struct trace *trace)
{
	int fd = empty_file();
	struct output *output = output_open(fd, &(struct output_style){ 0 });
	column_set columns = 0;
	byte_vec text;

	if (view->columns)
		assert_int_equal(columns_parse(view->columns, "all", &columns), 0);
	view->show(trace, &(struct view_request){ columns, .sample = 1 }, output,
		   &(struct findings){ 0 });
	assert_int_equal(output_close(output), 0);
	text = contents_of(fd);
	vec_each(byte, &text)
		assert_true(*byte >= ' ' || *byte == '\n');
	vec_free(&text);
	close(fd);
}

TEST(test_forged_chunks_keep_every_promise)
{
	static const struct view *const views[] = {
		&replay_view,	  &flat_view, &report_view,    &task_report_view, &graph_view,
		&task_graph_view, &raw_view,  &chrome_view,    &flame_view,	  &graphviz_view,
		&mermaid_view,	  &info_view, &task_info_view, &symbols_view,
	};

	for (uint64_t seed = 0; seed < 1500; seed++) {
		struct filter_spec filter = { .shortest = seed % 3 * 200, .depth = seed % 5 };
		struct trace_query query = {
			&filter, DEMANGLE_SIMPLE, seed & 1, { { seed % 7 * 2000, true } }
		};
		int fd = forge(*state, seed);
		struct trace *trace;

		assert_int_equal(trace_open(fd, "test", &query, &trace), 0);
		for (uint32_t task = 0; task < trace->catalog->tasks.count; task++) {
			event_vec events = read_task(trace->reader, task);

			assert_well_formed(&events, trace->catalog);
			vec_free(&events);
		}
		for (size_t i = 0; i < ARRAY_SIZE(views); i++)
			assert_shows_only_text(views[i], trace);
		trace_free(trace);
		close(fd);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_truncation_reads_as_a_prefix),
		cmocka_unit_test(test_every_damaged_byte_is_noticed_and_invents_nothing),
		cmocka_unit_test(test_frames_are_closed_and_reopened_around_a_missing_chunk),
		cmocka_unit_test(test_unknown_chunks_are_skipped),
		cmocka_unit_test(test_forged_chunks_keep_every_promise),
	};

	return cmocka_run_group_tests(tests, make_sample, free_sample);
}
