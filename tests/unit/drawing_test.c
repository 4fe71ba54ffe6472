/* What the flame graph, the timeline and the protobuf exports are made of, on random traces. */
#include "tests/unit/views.h"
#include "user/model/stats/statistics.h"
#include "user/model/trace_open.h"
#include "user/view/export/exports.h"
#include "user/view/export/flame.h"
#include "user/view/export/protobuf.h"
#include "user/view/export/timeline.h"

#define SEEDS 40
#define TASKS 3

struct sample {
	struct filter_spec filter;
	struct trace *trace;
	int fd;
};

static void sample_open(struct sample *sample, uint64_t seed)
{
	struct trace_query query = { &sample->filter };
	struct catalog catalog = { 0 };
	event_vec events[TASKS];

	*sample = (struct sample){ .filter.depth = seed % 2 ? 6 : 0 };
	for (int i = 0; i < TASKS; i++)
		events[i] = random_events(&catalog, &seed, 600);
	sample->fd = record_interleaved(&catalog, events, TASKS, &seed, 200);
	assert_int_equal(trace_open(sample->fd, "test", &query, &sample->trace), 0);
	for (int i = 0; i < TASKS; i++)
		vec_free(&events[i]);
	catalog_free(&catalog);
}

static void sample_close(struct sample *sample)
{
	trace_free(sample->trace);
	close(sample->fd);
}

static void assert_frames_nest(const struct flame *flame)
{
	VEC(const struct flame_frame *) path = { 0 };

	vec_reserve(&path, flame->frames.count);
	vec_each(frame, &flame->frames) {
		assert_true(frame->depth <= path.count);
		if (frame->depth < path.count) {
			const struct flame_frame *sibling = path.items[frame->depth];

			assert_int_equal(frame->start, sibling->start + sibling->width);
		}
		path.count = frame->depth;
		if (path.count) {
			const struct flame_frame *caller = *vec_last(&path);

			assert_true(frame->start >= caller->start &&
				    frame->start + frame->width <= caller->start + caller->width);
		}
		vec_push(&path, frame);
	}
	vec_free(&path);
}

TEST(test_frames_nest_in_a_flame_graph_however_it_is_pruned)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct flame flame = { 0 };
		struct sample one, other;
		size_t count;

		sample_open(&one, seed);
		sample_open(&other, seed + SEEDS);
		flame_build(&flame, one.trace, seed % 3 ? NULL : other.trace,
			    &(struct findings){ 0 });
		count = flame.frames.count;
		for (size_t most = count; most; most /= 3) {
			flame_prune(&flame, most);
			assert_int_equal(flame.frames.count, most);
			assert_int_equal(flame.dropped, count - most);
			assert_frames_nest(&flame);
		}
		flame_free(&flame);
		sample_close(&one);
		sample_close(&other);
	}
}

static bool has_caller(const struct timeline *timeline, const struct timeline_item *callee)
{
	vec_each(slice, &timeline->slices)
		if (slice->task == callee->task && slice->depth + 1 == callee->depth &&
		    slice->start <= callee->start &&
		    slice->start + slice->length >= callee->start + callee->length)
			return true;
	return false;
}

TEST(test_a_timeline_counts_what_it_drops_and_keeps_every_caller)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct statistics statistics = { 0 };
		struct timeline timeline = { 0 };
		struct sample sample;
		uint64_t frames = 0;

		sample_open(&sample, seed);
		statistics_gather(&statistics, sample.trace);
		vec_each(function, &statistics.functions)
			frames += function->frames;
		timeline_build(&timeline, sample.trace, &(struct view_request){ 0 });
		for (size_t most = frames; most; most /= 3) {
			timeline_prune(&timeline, most, 1);
			assert_true(timeline.slices.count <= most);
			assert_int_equal(timeline.slices.count + timeline.dropped_slices, frames);
			vec_each(slice, &timeline.slices)
				assert_true(slice->length >= timeline.shortest &&
					    (!slice->depth || has_caller(&timeline, slice)));
		}
		timeline_free(&timeline);
		statistics_free(&statistics);
		sample_close(&sample);
	}
}

TEST(test_the_page_counts_a_loss_once_though_it_reads_three_times)
{
	struct filter_spec filter = { 0 };
	struct catalog catalog = { 0 };
	int fd = record_scripts(&catalog, SCRIPTS("1>a 2>b 3L5 4<? 5Gwhy 6<"));
	struct output *output = output_open_memory();
	struct findings findings = { 0 };
	struct trace *trace;
	size_t size;

	assert_int_equal(trace_open(fd, "test", &(struct trace_query){ &filter }, &trace), 0);
	page_view.show(trace, &(struct view_request){ 0 }, output, &findings);
	assert_non_null(strstr(output_take(output, &size), "\"lost\":5,\"gaps\":1,"));
	assert_int_equal(findings.lower_bounds, 1);
	output_close(output);
	trace_free(trace);
	close(fd);
}

TEST(test_a_message_of_any_size_gets_its_length)
{
	static const size_t sizes[] = { 0, 1, 127, 128, 16383, 16384, 3000000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		byte_vec bytes = { 0 };
		size_t start = proto_begin(&bytes, 60);
		struct scanner scanner;

		for (size_t at = 0; at < sizes[i]; at++)
			vec_push(&bytes, at % 251);
		proto_end(&bytes, start);
		scanner = scanner_over(bytes.items, bytes.count);
		assert_int_equal(scan_number(&scanner), 60 << 3 | WIRE_SIZED);
		assert_int_equal(scan_number(&scanner), sizes[i]);
		assert_int_equal(scan_left(&scanner), sizes[i]);
		assert_true(!sizes[i] || scanner.end[-1] == (sizes[i] - 1) % 251);
		vec_free(&bytes);
	}
}

static void assert_quoted(enum quoting quoting, const char *text, const char *expected)
{
	struct output *output = output_open_memory();
	size_t size;

	output_quoted_text(output, quoting, text);
	assert_string_equal(output_take(output, &size), expected);
	output_close(output);
}

TEST(test_text_stays_well_formed_in_markup_and_when_it_is_cut)
{
	char *cut = string_cut("ab\u20ac\u20ac", 4);

	assert_string_equal(cut, "ab\u2026");
	free(cut);
	assert_quoted(QUOTE_MARKUP, "<a b='\xef\xbf\xbf'>&\1",
		      "&#60;a b=&#39;\\xef\\xbf\\xbf&#39;&#62;&#38;\\x01");
	assert_quoted(QUOTE_SCRIPT, "]]></\"\xff", "]]\\u003e\\u003c/\\u0022\\u005cxff");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_frames_nest_in_a_flame_graph_however_it_is_pruned),
		cmocka_unit_test(test_a_timeline_counts_what_it_drops_and_keeps_every_caller),
		cmocka_unit_test(test_the_page_counts_a_loss_once_though_it_reads_three_times),
		cmocka_unit_test(test_a_message_of_any_size_gets_its_length),
		cmocka_unit_test(test_text_stays_well_formed_in_markup_and_when_it_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
