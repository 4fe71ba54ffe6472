/* The text of replay, report and info, to the column. */
#include <errno.h>
#include <fcntl.h>

#include "tests/unit/views.h"
#include "user/base/clock.h"
#include "user/model/merge.h"
#include "user/model/trace_open.h"
#include "user/view/text/views.h"

#define HEADER "# DURATION     TID     FUNCTION\n"

TEST(test_leaves_merge_unless_another_task_comes_between)
{
	assert_view(&replay_view, (struct request){ 0 },
		    SCRIPTS("1000>main 2000>a 3574< 4000>b 7000< 2001000<", "5000>_ZN1n1fEv 6000<"),
		    HEADER "            [   100] | main() {\n"
			   "   1.574 us [   100] |   a();\n"
			   "            [   100] |   b() {\n"
			   "   1.000 us [   101] | n::f();\n"
			   "   3.000 us [   100] |   } /* b */\n"
			   "   2.000 ms [   100] | } /* main */\n");
}

TEST(test_unusual_frames_get_no_invented_duration)
{
	assert_view(&replay_view, (struct request){ .fields = "duration" },
		    SCRIPTS("1+main 1+fork 2< 3>a 4<? 5>b 6L3 7<? 8>c 10<* 11*c 14< 15>exec 16<! "
			    "16<! 17Gwhy 18>main 19< 20X"),
		    "# DURATION    FUNCTION\n"
		    "            |   } /* fork */\n"
		    "            |   a(); /* end not observed */\n"
		    "            |   b() {\n"
		    "            |     /* LOST 3 records!! */\n"
		    "            |   } /* b: end not observed */\n"
		    "            |   c() {\n"
		    "   0.002 us |   } /* c: suspended */\n"
		    "            |   c() { /* resumed */\n"
		    "   0.003 us |   } /* c */\n"
		    "            |   exec() {\n"
		    "            | /* GAP: why */\n"
		    "   0.001 us | main();\n");
}

TEST(test_open_frames_are_listed_even_if_filtered)
{
	assert_view(&replay_view, (struct request){ .fields = "none", .filter.depth = 2 },
		    SCRIPTS("1>main 2Nnew 3>quit 4>exit 5X"),
		    "main() {\n"
		    "  /* linux:task-name (comm=\"new\") */\n"
		    "  quit() {\n"
		    "\n"
		    "uktrace stopped tracing with remaining functions\n"
		    "================================================\n"
		    "task: 100\n[2] exit\n[1] quit\n[0] main\n\n");
}

TEST(test_inherited_frames_are_not_listed_as_remaining)
{
	assert_view(&replay_view, (struct request){ .fields = "none" },
		    SCRIPTS("1+main 2>exit", "3+main"),
		    "  exit() {\n"
		    "\n"
		    "uktrace stopped tracing with remaining functions\n"
		    "================================================\n"
		    "task: 100\n[0] exit\n\n");
}

TEST(test_a_name_that_ends_in_parentheses_gets_no_more)
{
	assert_view(&replay_view, (struct request){ .fields = "none" }, SCRIPTS("1>_ZN1KclEi 2<"),
		    "K::operator();\n");
}

TEST(test_all_replay_fields)
{
	struct request request = { .fields = "all" };

	vec_push(&request.catalog.mappings, (struct catalog_mapping){ 0, 0x5634c0b82000, 100, 0 });
	vec_push(&request.catalog.mappings, (struct catalog_mapping){ 155000001500, 0, 100, 0 });
	assert_view(&replay_view, request,
		    SCRIPTS("155000000000>a 155000001000< 155000002000>b 155000005296<"),
		    "# DURATION     TID      ADDRESS        TIMESTAMP      TIMEDELTA   ELAPSED "
		    "       TASK NAME      MODULE NAME   FUNCTION\n"
		    "   1.000 us [   100] 5634c0b83000      155.000000000                      "
		    "         program          program | a();\n"
		    "   3.296 us [   100]         1010      155.000002000   2.000 us   2.000 us"
		    "         program          program | b();\n");
}

TEST(test_colors)
{
	assert_view(&replay_view, (struct request){ .colored = true },
		    SCRIPTS("1>a 2>b 2000002< 3000000001<"),
		    HEADER "            [   100] | a() {\n"
			   "   2.000 \033[32mms\033[0m [   100] |   b();\n"
			   "   3.000 \033[33m s\033[0m [   100] | }\033[90m /* a */\033[0m\n");
}

TEST(test_report_counts_recursion_once_and_joins_equal_names)
{
	assert_view(
		&report_view, (struct request){ .fields = "+total-avg,total-min,total-max" },
		SCRIPTS("0>main 10>_Z1ri 20>_Z1rl 50< 60< 100<", "0>open 7X"),
		"  Total time   Total avg   Total min   Total max   Self time       Calls  Function\n"
		"  ==========  ==========  ==========  ==========  ==========  ==========  ====================\n"
		"    0.100 us    0.100 us    0.100 us    0.100 us    0.050 us           1  main\n"
		"    0.050 us    0.040 us    0.030 us    0.050 us    0.050 us           2  r\n"
		"    0.007 us    0.007 us    0.007 us    0.007 us    0.007 us           1  open\n");
}

#define SELF_HEADER "   Self time  Function\n  ==========  ====================\n"

TEST(test_self_time_gains_from_the_threshold_but_not_from_the_depth)
{
	assert_view(&report_view, (struct request){ .fields = "self", .filter.depth = 1 },
		    SCRIPTS("0>a 10>b 40< 100<"), SELF_HEADER "    0.070 us  a\n");
	assert_view(&report_view, (struct request){ .fields = "self", .filter.shortest = 50 },
		    SCRIPTS("0>a 10>b 40< 100<"), SELF_HEADER "    0.100 us  a\n");
}

TEST(test_report_counts_only_called_frames)
{
	struct findings findings = assert_view(
		&report_view, (struct request){ .fields = "total,total-avg,total-max,call" },
		SCRIPTS("0+main 10>fiber 20<* 30*fiber 50< 60>a 65<? 100<"),
		"  Total time   Total avg   Total max       Calls  Function\n"
		"  ==========  ==========  ==========  ==========  ====================\n"
		"    0.100 us                                   0  main\n"
		"    0.030 us    0.030 us                       1  fiber\n"
		"    0.005 us    0.005 us    0.005 us           1  a\n");

	assert_int_equal(findings.lower_bounds, 1);
}

TEST(test_net_subtracts_the_overhead_that_report_points_out)
{
	const char *const *scripts = SCRIPTS("100/0>a 110/10>b 120/25< 200/40<");
	struct request request = { .fields = "self" };
	struct findings findings = assert_view(&report_view, request, scripts,
					       SELF_HEADER "    0.090 us  a\n    0.010 us  b\n");

	assert_int_equal(findings.overhead_percent, 40);
	request.net = true;
	findings = assert_view(&report_view, request, scripts,
			       SELF_HEADER "    0.060 us  a\n    0.000 us  b\n");
	assert_int_equal(findings.overhead_percent, 0);
	request.filter.shortest = 61;
	assert_true(assert_view(&report_view, request, scripts, SELF_HEADER).is_empty);
}

TEST(test_info)
{
	struct request request = { 0 };
	struct catalog *catalog = &request.catalog;

	catalog_add_fact(catalog, "note", "one");
	catalog_add_fact(catalog, "exe image", "/bin/program");
	catalog_add_fact(catalog, "hostname", "host");
	catalog_add_fact(catalog, "note", "two");
	vec_push(&catalog->omissions,
		 (struct catalog_omission){ function_named(catalog, "_Z1fv"),
					    catalog_add_text(catalog, "too small") });
	assert_view(&info_view, request, SCRIPTS("1>a 2<", "3Nworker"),
		    "# system information\n# ==================\n"
		    "# hostname            : host\n"
		    "#\n# process information\n# ===================\n"
		    "# number of tasks     : 2\n"
		    "# task list           : 100(program), 101(worker)\n"
		    "# exe image           : /bin/program\n"
		    "#\n# tracing information\n# ===================\n"
		    "# note                : one\n"
		    "# note                : two\n"
		    "# not probed          : f@program: too small\n\n");
}

TEST(test_durations_change_units)
{
	static const uint64_t times[] = { 999999,      MILLISECOND,   59999 * MILLISECOND,
					  81 * SECOND, 3720 * SECOND, NO_DURATION };
	struct output *output = output_open(empty_file(), &(struct output_style){ 0 });

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		output_duration(output, times[i]);
	assert_wrote(output, "999.999 us  1.000 ms 59.999  s  1.021  m  1.002  h          ");
}

TEST(test_text_longer_than_the_buffer)
{
	int width = 2 * OUTPUT_BUFFER_SIZE + 5;
	char *half = text_format("%*s", width, "x"), *whole = text_format("%s%s", half, half);
	struct output *output = output_open(empty_file(), &(struct output_style){ 0 });

	output_padded(output, "x", width);
	output_text(output, half);
	assert_wrote(output, whole);
	free(half);
	free(whole);
}

static int close_after_writing(int fd)
{
	struct output *output = output_open(fd, &(struct output_style){ 0 });
	int status;

	output_text(output, "text");
	status = output_close(output);
	close(fd);
	return status;
}

TEST(test_a_full_disk_is_an_error_and_a_closed_pipe_is_not)
{
	int ends[2];

	assert_int_equal(close_after_writing(open("/dev/full", O_WRONLY | O_CLOEXEC)), -ENOSPC);
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	assert_int_equal(close_after_writing(ends[1]), 0);
}

TEST(test_bad_fields_are_refused)
{
	static const char *const lists[] = { "", "+", "tid,", "tid,none", "total", "ti" };
	column_set columns;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_int_equal(columns_parse(replay_view.columns, lists[i], &columns), -EINVAL);
}

TEST(test_merge_gives_every_event_in_order)
{
	enum {
		TASKS = 9
	};
	struct catalog catalog = { 0 };
	struct filter_spec none = { 0 };
	struct trace_query query = { .filter = &none };
	event_vec events[TASKS], merged[TASKS] = { 0 };
	uint64_t seed = 3, time = 0;
	struct trace *trace;
	const struct event *event;
	struct merge *merge;
	uint32_t task;
	int fd;

	for (int i = 0; i < TASKS; i++)
		events[i] = random_events(&catalog, &seed, 300 * i);
	fd = record_interleaved(&catalog, events, TASKS, &seed, 500);
	assert_int_equal(trace_open(fd, "test", &query, &trace), 0);
	merge = merge_create(trace);
	for (size_t count = 0; count || (count = merge_next(merge, &event, &task));
	     count--, time = event++->time) {
		assert_true(event->time >= time);
		vec_push(&merged[task], *event);
	}
	for (int i = 0; i < TASKS; i++) {
		assert_events_equal(&merged[i], &events[i]);
		vec_free(&merged[i]);
		vec_free(&events[i]);
	}
	merge_free(merge);
	trace_free(trace);
	catalog_free(&catalog);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_leaves_merge_unless_another_task_comes_between),
		cmocka_unit_test(test_unusual_frames_get_no_invented_duration),
		cmocka_unit_test(test_open_frames_are_listed_even_if_filtered),
		cmocka_unit_test(test_inherited_frames_are_not_listed_as_remaining),
		cmocka_unit_test(test_a_name_that_ends_in_parentheses_gets_no_more),
		cmocka_unit_test(test_all_replay_fields),
		cmocka_unit_test(test_colors),
		cmocka_unit_test(test_report_counts_recursion_once_and_joins_equal_names),
		cmocka_unit_test(test_self_time_gains_from_the_threshold_but_not_from_the_depth),
		cmocka_unit_test(test_report_counts_only_called_frames),
		cmocka_unit_test(test_net_subtracts_the_overhead_that_report_points_out),
		cmocka_unit_test(test_info),
		cmocka_unit_test(test_durations_change_units),
		cmocka_unit_test(test_text_longer_than_the_buffer),
		cmocka_unit_test(test_a_full_disk_is_an_error_and_a_closed_pipe_is_not),
		cmocka_unit_test(test_bad_fields_are_refused),
		cmocka_unit_test(test_merge_gives_every_event_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
