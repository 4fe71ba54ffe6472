/* Waits, time ranges, spreads, and the formats for other tools. */
#include "tests/unit/views.h"
#include "user/model/stats/distribution.h"
#include "user/model/task_stream.h"
#include "user/model/trace_open.h"
#include "user/store/plain_runs.h"
#include "user/view/export/exports.h"
#include "user/view/text/views.h"
#include "user/view/value_text.h"

#define NASTY "1>=a\"<b>;\\&\xff 3001<"

TEST(test_a_wait_is_one_line_unless_another_task_comes_between)
{
	assert_view(&replay_view, (struct request){ .fields = "duration" },
		    SCRIPTS("1O 2I 3>a 4O 14I 15P 35I 36P 40I 41O 50<", "20>b 21<"),
		    "# DURATION    FUNCTION\n"
		    "            | a() {\n"
		    "   0.010 us |   /* linux:schedule */\n"
		    "            |   /* linux:sched-out (pre-empted) */\n"
		    "   0.001 us | b();\n"
		    "   0.020 us |   /* linux:sched-in */\n"
		    "   0.004 us |   /* linux:schedule (pre-empted) */\n"
		    "            |   /* linux:sched-out */\n"
		    "   0.047 us | } /* a */\n");
}

TEST(test_a_range_counts_only_the_time_inside_it)
{
	struct request request = { .range = { { 150, true }, { 350, true } },
				   .how.format = TABLE_CSV };

	assert_view(
		&report_view, request, SCRIPTS("1>main 100>a 200< 250>b 260< 300>c 400< 500<"),
		"#Total time,Self time,Calls,Function\n200,90,0,main\n50,50,0,a\n50,50,1,c\n10,10,1,b\n");
	assert_view(
		&report_view, request, SCRIPTS("1>main 100O 400I 500<"),
		"#Total time,Self time,Calls,Function\n200,200,0,linux:schedule\n200,0,0,main\n");
}

static event_vec events_from(int fd, uint64_t start)
{
	struct filter_spec filter = { 0 };
	struct trace_query query = { &filter, .range.start = { start, true } };
	event_vec events = { 0 };
	struct trace *trace;

	assert_int_equal(trace_open(fd, "test", &query, &trace), 0);
	task_stream_run(trace, 0, (struct event_sink){ collect_event, &events });
	assert_well_formed(&events, trace->catalog);
	assert_false(reader_is_damaged(trace->reader));
	trace_free(trace);
	return events;
}

TEST(test_seeking_gives_what_reading_from_the_start_does)
{
	uint64_t seed = 1;
	struct catalog catalog = { 0 };
	event_vec events = random_events(&catalog, &seed, 3000);
	int in_pieces = record_interleaved(&catalog, &events, 1, &seed, 40), whole;

	catalog.tasks.count = 0;
	whole = record_interleaved(&catalog, &events, 1, &seed, UINT64_MAX);
	for (size_t i = 0; i < events.count; i += 97) {
		event_vec found = events_from(in_pieces, events.items[i].time),
			  expected = events_from(whole, events.items[i].time);
		size_t count = 0;

		while (count < expected.count &&
		       (vec_last(&expected) - count)->kind != EVENT_TASK_NAME)
			count++;
		assert_events_equal(&(event_vec){ found.items + found.count - count, count },
				    &(event_vec){ expected.items + expected.count - count, count });
		vec_free(&found);
		vec_free(&expected);
	}
	vec_free(&events);
	catalog_free(&catalog);
	close(in_pieces);
	close(whole);
}

TEST(test_long_runs_of_plain_events_come_back_as_they_were)
{
	uint64_t seed = 1, time = 1;
	struct catalog catalog = { 0 };
	event_vec events = { 0 }, found;
	index_vec stack = { 0 };
	int fd;

	catalog_add_module(&catalog, "program", NULL);
	while (catalog.functions.count < 20000)
		catalog_add_function(&catalog, "f", 0, 0, false);
	while (events.count < 200000) {
		struct event event = { .time = time +=
				       random_below(&seed, 1ULL << random_below(&seed, 35)) };

		event.kind = stack.count && random_below(&seed, 2) ? EVENT_EXIT : EVENT_ENTRY;
		event.function = random_below(&seed, 1 + random_below(&seed, 20000));
		append_event(&events, &stack, event);
	}
	fd = record_interleaved(&catalog, &events, 1, &seed, 150000);
	found = events_from(fd, 0);
	assert_events_equal(&found, &events);
	vec_free(&found);
	vec_free(&events);
	vec_free(&stack);
	catalog_free(&catalog);
	close(fd);
}

static void collect_run(void *events, const struct plain_run *whole)
{
	struct event event;

	for (struct plain_run run = *whole; plain_run_take(&run, &event);)
		vec_push((event_vec *)events, event);
}

/* Enough chunks that they are read ahead. A number that needs a third byte is rare, as in a trace.
 */
TEST(test_runs_are_written_and_read_as_their_events_would_be)
{
	struct filter_spec filter = { 0 };
	struct trace_query query = { &filter };
	struct plain_event plain[3000];
	struct catalog catalog = { 0 };
	event_vec events = { 0 }, found = { 0 };
	index_vec stack = { 0 };
	uint64_t seed = 1, time = 1;
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	struct task_writer *task = writer_begin_task(writer, add_task(&catalog));
	struct trace *trace;

	catalog_add_module(&catalog, "program", NULL);
	while (catalog.functions.count < 8200)
		catalog_add_function(&catalog, "f", 0, 0, false);
	while (events.count < 600000) {
		struct plain_run run = { plain, random_below(&seed, ARRAY_SIZE(plain)), time };

		for (size_t i = 0; i < run.count; i++) {
			uint32_t bits = random_below(&seed, 300) ? 7 + run.count % 2 * 7 : 31;
			uint32_t delay = random_below(&seed, 1ULL << bits);
			bool is_call = !stack.count || random_below(&seed, 2);

			append_event(&events, &stack,
				     (struct event){ time += delay,
						     .function = random_below(&seed, 8200),
						     .kind = is_call ? EVENT_ENTRY : EVENT_EXIT });
			plain[i] = (struct plain_event){ 2 * vec_last(&events)->function + is_call,
							 delay };
		}
		task_writer_sink(task).put_run(task, &run);
	}
	task_writer_end(task);
	assert_int_equal(writer_finish(writer), 0);
	assert_int_equal(trace_open(fd, "test", &query, &trace), 0);
	task_stream_run(trace, 0, (struct event_sink){ collect_event, &found, collect_run });
	assert_false(reader_is_damaged(trace->reader));
	assert_int_equal(found.count, events.count);
	for (size_t i = 0; i < found.count; i++)
		if (found.items[i].kind == EVENT_EXIT)
			found.items[i].function = events.items[i].function;
	assert_events_equal(&found, &events);
	vec_free(&found);
	found = events_from(fd, 0);
	assert_events_equal(&found, &events);
	trace_free(trace);
	vec_free(&found);
	vec_free(&events);
	vec_free(&stack);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_spread_of_calls)
{
	assert_view(
		&report_view,
		(struct request){ .fields = "total-p50,total-p99,total-stdv",
				  .how.format = TABLE_JSON },
		SCRIPTS("0>a 2< 2>a 6< 6>a 10< 10>a 14< 14>a 19< 19>a 24< 24>a 31< 31>a 40<"),
		"[\n{\"function\":\"a\",\"total-p50\":4,\"total-p99\":9,\"total-stdv\":40.00}\n]\n");
}

TEST(test_percentiles_are_close_at_any_scale)
{
	for (uint64_t step = 1; step < 1ULL << 50; step *= 7) {
		struct distribution distribution = { 0 };

		for (uint64_t i = 1; i <= 1000; i++)
			distribution_add(&distribution, i * step);
		assert_in_range(distribution_percentile(&distribution, 50), 498 * step, 502 * step);
		assert_in_range(distribution_percentile(&distribution, 99), 986 * step, 994 * step);
		distribution_free(&distribution);
	}
}

TEST(test_a_name_stays_text_in_every_format)
{
	assert_view(&report_view, (struct request){ .fields = "call", .how.format = TABLE_CSV },
		    SCRIPTS(NASTY), "#Calls,Function\n1,\"'=a\"\"<b>;\\&\\xff\"\n");
	assert_view(&report_view, (struct request){ .fields = "none", .how.format = TABLE_JSON },
		    SCRIPTS(NASTY), "[\n{\"function\":\"=a\\\"<b>;\\\\&\\\\xff\"}\n]\n");
	assert_view(&flame_view, (struct request){ 0 }, SCRIPTS(NASTY), "=a\"<b>:\\&\\xff 3\n");
	assert_view(&graphviz_view, (struct request){ 0 }, SCRIPTS(NASTY),
		    "# version\":\"uktrace \"\n# command_line \"\"\n\ndigraph \"program\" { \n"
		    "    \"program\" -> \"=a\\\"<b>;\\\\&amp;\\\\xff\" [xlabel = \"1\"]\n}\n");
	assert_view(
		&replay_view, (struct request){ .fields = "none", .html = true },
		SCRIPTS("1><b>& 2<"),
		"<html>\n<head></head>\n<body style='background-color:black;color:white;'>\n<pre>\n"
		"&lt;b&gt;&amp;();\n</pre>\n</body>\n</html>\n");
}

static void assert_quotes(enum quoting quoting, const char *text, const char *expected)
{
	struct output *output = output_open(empty_file(), &(struct output_style){ 0 });

	output_quoted_text(output, quoting, text);
	assert_wrote(output, expected);
}

TEST(test_only_well_formed_printable_characters_pass)
{
	assert_quotes(QUOTE_TERMINAL, "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80",
		      "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80");
	assert_quotes(QUOTE_TERMINAL, "\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\x7f|\xe2\x82",
		      "\\xc2\\x9b|\\xc0\\xaf|\\xed\\xa0\\x80|\\x7f|\\xe2\\x82");
	assert_quotes(QUOTE_MERMAID, "\"]</div>#`", "#34;]#60;/div#62;#35;#96;");
}

TEST(test_values_that_uftrace_cannot_record)
{
	struct output *output = output_open(empty_file(), &(struct output_style){ 0 });
	struct value_builder builder = { 0 };

	value_builder_add(&builder, &(struct value){ VALUE_UNKNOWN, 8 });
	value_builder_add(&builder, &(struct value){ VALUE_OCTAL, 4, .number = 0644 });
	value_builder_add(&builder, &(struct value){ VALUE_SIGNED, 8, .number = 1ULL << 63 });
	value_builder_add(&builder,
			  &(struct value){ VALUE_STRING, 1, .text = "a\0b", .length = 3 });
	output_values(output, QUOTE_TERMINAL, value_builder_finish(&builder));
	assert_wrote(output, "?, 0644, -9223372036854775808, \"a\\0b\"");
	assert_null(value_builder_finish(&builder));
	value_builder_free(&builder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_wait_is_one_line_unless_another_task_comes_between),
		cmocka_unit_test(test_a_range_counts_only_the_time_inside_it),
		cmocka_unit_test(test_seeking_gives_what_reading_from_the_start_does),
		cmocka_unit_test(test_long_runs_of_plain_events_come_back_as_they_were),
		cmocka_unit_test(test_runs_are_written_and_read_as_their_events_would_be),
		cmocka_unit_test(test_spread_of_calls),
		cmocka_unit_test(test_percentiles_are_close_at_any_scale),
		cmocka_unit_test(test_a_name_stays_text_in_every_format),
		cmocka_unit_test(test_only_well_formed_printable_characters_pass),
		cmocka_unit_test(test_values_that_uftrace_cannot_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
