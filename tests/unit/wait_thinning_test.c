/* The controller that thins waits, with a made-up kernel and clock. */
#include "tests/unit/unit.h"
#include "user/base/clock.h"
#include "user/model/lookup/budget_drops.h"
#include "user/record/sources/scheduler/wait_thinning.h"

#define HIT_COST 1000
#define TICK MILLISECOND
#define ALLOWANCE (10 * MILLISECOND)
#define FRAMES 16

static struct catalog catalog;
static struct binaries binaries = { .catalog = &catalog };
static struct tasks tasks = { &binaries, .started = true };
static struct shared_state shared;
static struct wait_thinning thinning;
static uint64_t now, spent;

static int set_up(void **state __attribute__((unused)))
{
	shared = (struct shared_state){ 0 };
	wait_thinning_init(&thinning, &tasks, &shared, HIT_COST, now = SECOND);
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	catalog_free(&catalog);
	catalog = (struct catalog){ 0 };
	return 0;
}

static void send_whole_wait(void)
{
	struct leaving_record leaving = { { { RECORD_LEAVING, 1, now } } };
	struct returning_record returning = { { { RECORD_RETURNING, 1, now } } };
	size_t frames = shared.wait_detail == WAITS_WHOLE ? FRAMES : 0;

	spent += wait_thinning_count(&thinning, &leaving.activity.head,
				     offsetof(struct leaving_record, stack) +
					     frames * sizeof(__u64));
	spent += wait_thinning_count(&thinning, &returning.activity.head, sizeof(returning));
}

/* So many waits of one length end in each tick. */
static void run_for(uint64_t time, unsigned count, uint64_t length, uint64_t allowance)
{
	for (uint64_t end = now + time; now < end;
	     wait_thinning_review(&thinning, now += TICK, allowance)) {
		struct short_waits_record totals = { { { RECORD_SHORT_WAITS, 1, now } },
						     { count } };

		for (unsigned i = 0; i < count && length >= shared.least_wait; i++)
			send_whole_wait();
		if (length < shared.least_wait)
			wait_thinning_count(&thinning, &totals.activity.head, sizeof(totals));
	}
}

TEST(a_light_service_keeps_everything_however_small_its_allowance)
{
	for (int i = 0; i < 1000; i++) {
		run_for(TICK, 1, 50 * MICROSECOND, 1);
		run_for(9 * TICK, 0, 0, 1);
	}
	assert_int_equal(shared.wait_detail, WAITS_WHOLE);
	assert_null(catalog_fact(&catalog, "thinned"));
	assert_int_equal(wait_thinning_next_sweep(&thinning, now), 0);
}

TEST(kernel_stacks_go_first)
{
	run_for(10 * SECOND, 4, 50 * MICROSECOND, ALLOWANCE);
	assert_int_equal(shared.wait_detail, WAITS_BRIEF);
	assert_int_equal(least_wait_until(&catalog, UINT64_MAX), 0);
}

TEST(the_least_wait_rises_until_the_rest_fits)
{
	run_for(SECOND, 200, 2 * MILLISECOND, ALLOWANCE);
	spent = 0;
	run_for(20 * SECOND, 200, 2 * MILLISECOND, ALLOWANCE);
	assert_in_range(spent, 0, 20 * ALLOWANCE);
	assert_int_equal(least_wait_until(&catalog, UINT64_MAX), 3 * MILLISECOND);
	assert_int_equal(least_wait_until(&catalog, SECOND), 0);
}

TEST(long_waits_are_kept_whatever_they_cost)
{
	run_for(5 * SECOND, 200, 100 * MILLISECOND, ALLOWANCE);
	assert_int_equal(shared.least_wait, 100 * MILLISECOND);
}

TEST(all_comes_back_when_the_load_falls_and_one_more_sweep_is_made)
{
	run_for(SECOND, 200, 2 * MILLISECOND, ALLOWANCE);
	assert_true(wait_thinning_next_sweep(&thinning, now) > shared.least_wait);
	assert_int_equal(wait_thinning_next_sweep(&thinning, now + TICK), 0);
	run_for(SECOND + 100 * TICK, 1, 2 * MILLISECOND, 2 * ALLOWANCE);
	assert_int_equal(shared.least_wait, 0);
	assert_int_equal(shared.wait_detail, WAITS_WHOLE);
	assert_true(wait_thinning_next_sweep(&thinning, now + SECOND));
	assert_int_equal(wait_thinning_next_sweep(&thinning, now + 2 * SECOND), 0);
}

#define THINNING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		THINNING_TEST(a_light_service_keeps_everything_however_small_its_allowance),
		THINNING_TEST(kernel_stacks_go_first),
		THINNING_TEST(the_least_wait_rises_until_the_rest_fits),
		THINNING_TEST(long_waits_are_kept_whatever_they_cost),
		THINNING_TEST(all_comes_back_when_the_load_falls_and_one_more_sweep_is_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
