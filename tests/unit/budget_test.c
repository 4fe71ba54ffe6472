/* The overhead budget, on a made-up plan and clock. No process is probed. */
#include "tests/unit/unit.h"
#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/engines/bpf/budget.h"

#define FUNCTIONS 4
#define HIT_COST 1000 /* so 5% buys 50,000 hits a second */
#define TICK MILLISECOND

static struct selection selection;
static struct catalog catalog;
static struct binaries binaries;
static struct tasks tasks;
static struct shared_state shared;
static struct prober prober;
static struct budget budget;
static struct probed_task task;
static struct plan *plan;
static uint64_t now;

/* Each function has one probe, at its entry. */
static void add_program(void)
{
	struct probed_binary *program = allocate(struct probed_binary);
	struct module *module = allocate(struct module);

	*module = (struct module){ .fd = -1, .own_count = FUNCTIONS };
	plan = allocate(struct plan);
	*plan = (struct plan){ module, allocate_array(struct planned_function, FUNCTIONS),
			       .is_separable = true };
	program->binary = (struct binary){ module, .plan = plan };
	vec_push(&binaries.all, &program->binary);
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		vec_push(&module->functions, { 0x1000 + i * 0x10, text_format("f%u", i) });
		plan->functions[i].entry = ENTRY_OWN;
		vec_push(&plan->sites, { 0x1000 + i * 0x10, i, NO_FUNCTION, SITE_ENTRY });
	}
	program->groups = probes_group(&prober.probes, &program->binary, plan);
}

static int set_up(void **state __attribute__((unused)))
{
	static const struct instrumenter instrumenter = { .free = probes_free };

	selection = (struct selection){ .max_overhead = 0.05 };
	binaries = (struct binaries){ &selection, &catalog, &instrumenter, &prober };
	tasks = (struct tasks){ &binaries, .started = true };
	shared = (struct shared_state){ 0 };
	prober = (struct prober){
		{ &binaries }, &tasks, .shared = &shared, { { [PROBE_EMULATED] = HIT_COST } }
	};
	task = (struct probed_task){ 0 };
	add_program();
	budget_init(&budget, &prober, now = SECOND);
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	budget_free(&budget);
	probes_free(&binaries);
	binaries.state = NULL;
	binaries.instrumenter = NULL;
	binaries_free(&binaries);
	catalog_free(&catalog);
	memset(&catalog, 0, sizeof(catalog));
	return 0;
}

/* A function is called so many times a tick, each deeper in the stack than the one before. */
static void run_for(uint64_t time, const unsigned *calls)
{
	for (uint64_t end = now + time; now < end; budget_review(&budget, now += TICK))
		for (uint32_t i = 0; i < FUNCTIONS; i++)
			for (unsigned left = plan->functions[i].dropped ? 0 : calls[i]; left;
			     left--)
				budget_count_hit(&budget, &task.task, CALIBRATION_PROBE + 1 + i,
						 0x7ffd0000 - (16U << 4 * i));
}

static unsigned dropped_set(void)
{
	unsigned set = 0;

	for (uint32_t i = 0; i < FUNCTIONS; i++)
		set |= plan->functions[i].dropped << i;
	return set;
}

TEST(what_fits_is_kept_for_ever)
{
	run_for(10 * SECOND, (unsigned[]){ 1, 10, 15, 20 });
	assert_int_equal(dropped_set(), 0);
	assert_null(catalog_fact(&catalog, "dropped"));
}

TEST(a_short_burst_is_let_through)
{
	for (int round = 0; round < 5; round++) {
		run_for(10 * TICK, (unsigned[]){ 0, 500, 0, 0 });
		run_for(SECOND, (unsigned[]){ 1, 0, 0, 0 });
	}
	assert_int_equal(dropped_set(), 0);
}

TEST(only_the_hottest_goes_and_is_listed)
{
	run_for(SECOND, (unsigned[]){ 1, 400, 5, 5 });
	assert_int_equal(dropped_set(), 1 << 1);
	assert_true(text_starts_with(catalog_fact(&catalog, "dropped"), "f1, at "));
}

TEST(of_two_that_are_as_hot_the_deeper_goes)
{
	run_for(5 * SECOND, (unsigned[]){ 1, 27, 0, 27 });
	assert_int_equal(dropped_set(), 1 << 3);
}

TEST(whatever_the_rates_what_is_kept_fits)
{
	for (int round = 0; round < 50; round++) {
		unsigned calls[FUNCTIONS], kept = 0;

		for (uint32_t i = 0; i < FUNCTIONS; i++)
			calls[i] = next_random() % (2U << next_random() % 8);
		run_for(12 * SECOND, calls);
		for (uint32_t i = 0; i < FUNCTIONS; i++)
			kept += plan->functions[i].dropped ? 0 : calls[i];
		assert_in_range(kept * HIT_COST, 0, TICK / 20);
		tear_down(NULL);
		set_up(NULL);
	}
}

#define BUDGET_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUDGET_TEST(what_fits_is_kept_for_ever),
		BUDGET_TEST(a_short_burst_is_let_through),
		BUDGET_TEST(only_the_hottest_goes_and_is_listed),
		BUDGET_TEST(of_two_that_are_as_hot_the_deeper_goes),
		BUDGET_TEST(whatever_the_rates_what_is_kept_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
