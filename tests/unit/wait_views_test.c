/* What the views make of nested kernel frames, and of what an overhead budget dropped. */
#include "tests/unit/views.h"

#include "user/view/text/views.h"

static struct request with_kernel(struct kernel_filter kernel)
{
	struct request request = { "none", { .kernel = kernel } };

	function_named(&request.catalog, "main");
	catalog_add_function_to(&request.catalog, KERNEL_MODULE, "sys_write")->in_kernel = true;
	catalog_add_function_to(&request.catalog, KERNEL_MODULE, "vfs_write")->in_kernel = true;
	return request;
}

TEST(test_the_kernel_depth_hides_frames_but_not_their_waits)
{
	const char *const *scripts =
		SCRIPTS("1>sys_write 2< 3>main 4>sys_write 5>vfs_write 6O 7I 8< 9< 10<");

	assert_view(&replay_view, with_kernel((struct kernel_filter){ .depth = 1 }), scripts,
		    "main() {\n"
		    "  sys_write() {\n"
		    "    /* linux:schedule */\n"
		    "  } /* sys_write */\n"
		    "} /* main */\n");
	assert_view(
		&replay_view,
		with_kernel((struct kernel_filter){ .shows_outside = true, .hides_user = true }),
		scripts,
		"sys_write();\n"
		"sys_write() {\n"
		"  vfs_write() {\n"
		"    /* linux:schedule */\n"
		"  } /* vfs_write */\n"
		"} /* sys_write */\n");
}

TEST(test_a_wait_that_was_not_seen_to_end_has_no_sched_in)
{
	assert_view(&replay_view, (struct request){ "none" }, SCRIPTS("1>f 2O 9<?", "3>g 4<"),
		    "f() {\n"
		    "  /* linux:sched-out */\n"
		    "g();\n"
		    "} /* f: end not observed */\n");
}

TEST(test_explain_names_the_callees_that_lost_their_probes)
{
	struct request request = { 0 };

	catalog_add_property(&request.catalog, (struct catalog_property){ PROPERTY_DROPPED_FUNCTION,
									  40, .text = "next" });
	catalog_add_property(&request.catalog, (struct catalog_property){ PROPERTY_DROPPED_FUNCTION,
									  40, .text = "reply" });
	catalog_add_number(&request.catalog, PROPERTY_DROPPED_WAITS, 50);
	assert_view(
		&explain_view, request,
		SCRIPTS("1>keys 2>next 3< 4>reply 9< 10>kept 20< 30P 31I 9000001<"),
		"keys took 9.00 ms in program [100].\n"
		"It was on a CPU for 48 ns, blocked for 0 ns and queued for 1 ns; the waits of\n"
		"another 9.00 ms are missing:\n"
		" 9.00 ms  ran or waited in keys\n"
		"          including callees that lost their probes: reply, next\n"
		"\n"
		"Functions that the overhead budget dropped count as part of their callers.\n");
}

TEST(test_a_loop_whose_callees_have_no_probes_is_not_the_slow_call)
{
	assert_view(&explain_view, (struct request){ 0 },
		    SCRIPTS("1>loop 4000000O 24000000I 28000000O 48000000I 52000000O 72000000I "
			    "72000000>slow 77000000< 77000001<"),
		    "slow took 5.00 ms in program [100].\n"
		    "It was on a CPU for 5.00 ms, blocked for 0 ns and queued for 0 ns:\n"
		    " 5.00 ms  ran in slow\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_kernel_depth_hides_frames_but_not_their_waits),
		cmocka_unit_test(test_a_wait_that_was_not_seen_to_end_has_no_sched_in),
		cmocka_unit_test(test_explain_names_the_callees_that_lost_their_probes),
		cmocka_unit_test(test_a_loop_whose_callees_have_no_probes_is_not_the_slow_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
