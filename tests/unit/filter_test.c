#include "tests/unit/recordings.h"
#include "user/model/filter/filter.h"
#include "user/model/filter/net_clock.h"

#define NESTED "0>main 10>a 20>b 30>c 31< 40< 50>c 51< 60< 70>libx 80>c 81< 90< 100<"

/* `only` and `never` hold one pattern each, or NULL. */
struct choice {
	const char *only, *never;
	struct filter_spec spec;
	bool reading;
};

static event_vec apply(struct choice rules, const struct catalog *catalog, const event_vec *events)
{
	struct filter *filter = filter_create(&rules.spec, catalog, DEMANGLE_SIMPLE);
	event_vec output = { 0 };
	struct task_filter *task;

	assert_false(rules.only && patterns_add(&rules.spec.only, rules.only, false));
	assert_false(rules.never && patterns_add(&rules.spec.never, rules.never, false));
	if (rules.reading)
		filter_use_for_reading(filter, false);
	task = filter_begin_task(filter, (struct event_sink){ collect_event, &output });
	put_events(task_filter_sink(task), events);
	task_filter_end(task);
	filter_free(filter);
	filter_spec_free(&rules.spec);
	return output;
}

static bool is_task_event(const struct event *event)
{
	return event->kind == EVENT_TASK_NAME || event->kind == EVENT_TASK_EXIT;
}

static bool is_hidden(const struct event *event)
{
	return event->hidden;
}

static void remove_if(event_vec *events, bool (*unwanted)(const struct event *))
{
	size_t kept = 0;

	vec_each(event, events)
		if (!unwanted(event))
			events->items[kept++] = *event;
	events->count = kept;
}

static void assert_shows(struct choice rules, const char *script, const char *expected_script)
{
	struct catalog catalog = { 0 };
	event_vec events = parse_script(&catalog, script);
	event_vec expected = parse_script(&catalog, expected_script);
	event_vec output = apply(rules, &catalog, &events);

	remove_if(&output, is_hidden);
	assert_events_equal(&output, &expected);
	vec_free(&events);
	vec_free(&expected);
	vec_free(&output);
	catalog_free(&catalog);
}

TEST(test_functions_and_depth)
{
	assert_shows((struct choice){ 0 }, NESTED, NESTED);
	assert_shows((struct choice){ .only = "b" }, NESTED, "20>b 30>c 31< 40<");
	assert_shows((struct choice){ .never = "a" }, NESTED, "0>main 70>libx 80>c 81< 90< 100<");
	assert_shows((struct choice){ .spec.depth = 2 }, NESTED,
		     "0>main 10>a 60< 70>libx 90< 100<");
	assert_shows((struct choice){ .only = ".@plt" }, NESTED, "70>libx 80>c 81< 90<");
	assert_shows((struct choice){ .only = "b@other" }, NESTED, "");
	assert_shows((struct choice){ .only = "n::f" }, "1>_ZN1n1fEv 2< 3>g 4<", "1>_ZN1n1fEv 2<");
}

TEST(test_depth_restarts_at_each_match)
{
	assert_shows((struct choice){ .only = "^[ac]$", .spec.depth = 1 }, NESTED,
		     "10>a 30>c 31< 50>c 51< 60< 80>c 81<");
}

TEST(test_never_wins_over_a_nested_match)
{
	assert_shows((struct choice){ .only = "c", .never = "b" }, NESTED, "50>c 51< 80>c 81<");
}

TEST(test_callbacks_outlive_a_hidden_library_call)
{
	assert_shows((struct choice){ .never = "a", .spec.no_library_calls = true }, NESTED,
		     "0>main 80>c 81< 100<");
}

TEST(test_threshold_keeps_calls_of_unknown_length)
{
	struct choice rules = { .spec.shortest = 20 };

	assert_shows(rules, NESTED, "0>main 10>a 20>b 40< 60< 70>libx 90< 100<");
	assert_shows(rules, "1>a 2>b 3<? 4>c 5< 6<", "1>a 2>b 3<? 6<");
	assert_shows(rules, "1>a 2>exec 3<! 3<!", "1>a 2>exec 3<! 3<!");
	assert_shows(rules, "1+main 1+fork 2< 3>a 4< 5<", "1+main 1+fork 2< 5<");
	assert_shows(rules, "1>a 2>b 3< 4>c", "1>a 4>c");
}

TEST(test_marks_pass_every_filter)
{
	struct choice rules = { .only = "b", .spec = { .shortest = 1000, .no_events = true } };

	assert_shows(rules, "1>a 2L5 3Gwhy 4D 5Nname 6< 7X", "2L5 3Gwhy 4D");
}

TEST(test_events_follow_the_depth_only_when_reading)
{
	assert_shows((struct choice){ .spec.depth = 1 }, "1>a 2>b 3X", "1>a 3X");
	assert_shows((struct choice){ .spec.depth = 1, .reading = true }, "1>a 2>b 3X", "1>a");
	assert_shows((struct choice){ .spec.shortest = 9 }, "1>a 2>b 3Nname 4< 20<", "1>a 20<");
}

TEST(test_switches_are_filtered_in_pairs)
{
	const char *script = "1>a 2O 4I 5P 50I 51O 90I 99<";

	assert_shows((struct choice){ .spec.no_schedule = true }, script, "1>a 99<");
	assert_shows((struct choice){ .spec.no_preemption = true }, script,
		     "1>a 2O 4I 51O 90I 99<");
	assert_shows((struct choice){ .spec.shortest = 40 }, script, "1>a 5P 50I 99<");
}

TEST(test_advance_lets_out_frames_that_have_lasted)
{
	struct catalog catalog = { 0 };
	struct filter_spec spec = { .shortest = 100 };
	event_vec events = parse_script(&catalog, "10>a 50>b"), output = { 0 };
	struct filter *filter = filter_create(&spec, &catalog, DEMANGLE_SIMPLE);
	struct task_filter *task =
		filter_begin_task(filter, (struct event_sink){ collect_event, &output });

	put_events(task_filter_sink(task), &events);
	task_filter_advance(task, 5);
	task_filter_advance(task, 109);
	assert_int_equal(output.count, 0);
	task_filter_advance(task, 110);
	assert_int_equal(output.count, 1);
	task_filter_end(task);
	assert_events_equal(&output, &events);
	filter_free(filter);
	vec_free(&events);
	vec_free(&output);
	catalog_free(&catalog);
}

/* The rules again, from the manual: by looking up a call's whole stack, with nothing cached. */
static bool stack_is_shown(const struct choice *rules, const struct catalog *catalog,
			   const index_vec *stack, const event_vec *events)
{
	const char *name = "";
	bool inside = !rules->only;
	size_t level = 0;

	vec_each(entry, stack) {
		name = catalog->functions.items[events->items[*entry].function].symbol;
		if (rules->never && !strcmp(name, rules->never))
			return false;
		level++;
		if (rules->only && !strcmp(name, rules->only)) {
			inside = true;
			level = 1;
		}
	}
	return inside && (!rules->spec.depth || level <= rules->spec.depth) &&
	       !(rules->spec.no_library_calls && text_starts_with(name, "lib"));
}

static bool lasts_long_enough(const struct event *entry, const event_vec *marked, uint64_t shortest)
{
	size_t depth = 0;

	for (const struct event *event = entry; event <= vec_last(marked); event++) {
		if (event->kind == EVENT_LOST || event->kind == EVENT_GAP)
			return true;
		if (event->kind == EVENT_EXIT && !event->hidden &&
		    (event->manner == EXIT_UNOBSERVED || event->manner == EXIT_REPLACED))
			return true;
		depth += (event->kind == EVENT_ENTRY) - (event->kind == EVENT_EXIT);
		if (!depth)
			return event->time - entry->time >= shortest;
	}
	return true;
}

static event_vec apply_slowly(const struct choice *rules, const struct catalog *catalog,
			      const event_vec *events)
{
	event_vec marked = { 0 };
	index_vec stack = { 0 };

	vec_append(&marked, events->items, events->count);
	for (int pass = 0; pass < 2; pass++, stack.count = 0) {
		vec_each(event, &marked) {
			if (event->kind == EVENT_EXIT && stack.count)
				event->hidden = marked.items[stack.items[--stack.count]].hidden;
			if (event->kind != EVENT_ENTRY)
				continue;
			vec_push(&stack, event - marked.items);
			event->hidden |=
				pass ? !lasts_long_enough(event, &marked, rules->spec.shortest) :
				       !stack_is_shown(rules, catalog, &stack, events);
		}
	}
	vec_free(&stack);
	return marked;
}

TEST(test_random_traces_follow_the_rules_when_recording_and_reading)
{
	static const char *const names[] = { NULL, NULL, "a", "b", "libj" };

	for (uint64_t round = 0; round < 2000; round++) {
		uint64_t seed = round;
		struct catalog catalog = { 0 };
		event_vec events = random_events(&catalog, &seed, 400), expected, output;
		struct choice rules = { .reading = round & 1 };

		rules.only = names[random_below(&seed, ARRAY_SIZE(names))];
		rules.never = names[random_below(&seed, ARRAY_SIZE(names))];
		rules.spec.depth = random_below(&seed, 5);
		rules.spec.shortest = 150 * random_below(&seed, 4);
		rules.spec.no_library_calls = !random_below(&seed, 3);
		expected = apply_slowly(&rules, &catalog, &events);
		output = apply(rules, &catalog, &events);
		assert_well_formed(&output, &catalog);
		remove_if(&output, is_hidden);
		remove_if(&output, is_task_event);
		remove_if(&expected, is_hidden);
		remove_if(&expected, is_task_event);
		assert_events_equal(&output, &expected);
		vec_free(&events);
		vec_free(&expected);
		vec_free(&output);
		catalog_free(&catalog);
	}
}

TEST(test_net_clock_carries_only_a_small_debt)
{
	static const uint64_t steps[][3] = {
		/* time, overhead, net time */
		{ 1000, 0, 1000 },
		{ 1100, 40, 1060 },
		{ 1110, 80, 1060 },
		{ 1200, 120, 1080 },
		{ 2000, SECOND, 1080 },
		{ 2000 + SECOND, SECOND, 1080 + SECOND - NET_CLOCK_DEBT_LIMIT },
	};
	struct net_clock clock = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct event event = { .time = steps[i][0], .overhead = steps[i][1] };

		net_clock_apply(&clock, &event);
		assert_int_equal(event_clock(&event, true), steps[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_functions_and_depth),
		cmocka_unit_test(test_depth_restarts_at_each_match),
		cmocka_unit_test(test_never_wins_over_a_nested_match),
		cmocka_unit_test(test_callbacks_outlive_a_hidden_library_call),
		cmocka_unit_test(test_threshold_keeps_calls_of_unknown_length),
		cmocka_unit_test(test_marks_pass_every_filter),
		cmocka_unit_test(test_events_follow_the_depth_only_when_reading),
		cmocka_unit_test(test_switches_are_filtered_in_pairs),
		cmocka_unit_test(test_advance_lets_out_frames_that_have_lasted),
		cmocka_unit_test(test_random_traces_follow_the_rules_when_recording_and_reading),
		cmocka_unit_test(test_net_clock_carries_only_a_small_debt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
