/* Chains of wakers that a real scheduler makes only by chance, and the search for a task's place.
 */
#include "user/model/trace_open.h"
#include "user/model/waits/critical_path.h"

#include "tests/unit/recordings.h"

#define LOCK 0x4000

/* A switch out is a wait on LOCK if it has a waker, given as the number of its task. */
struct script {
	const char *events;
	int wakers[4];
};

static void write_task(struct writer *writer, struct catalog *catalog, const struct script *script)
{
	struct task_writer *task = writer_begin_task(writer, add_task(catalog));
	struct event_sink sink = task_writer_sink(task);
	event_vec events = parse_script(catalog, script->events);
	struct value_builder builder = { 0 };
	const int *waker = script->wakers;

	vec_each(event, &events) {
		struct wait_start start = { WAIT_ASLEEP, 0, "futex", NULL, *waker < 0 ? 0 : LOCK };
		struct wait_end end = { .waker = { PARTY_TIMER } };

		if (*waker >= 0)
			end.waker = (struct party){ PARTY_TASK, FIRST_TASK_ID + *waker };
		if (event->kind == EVENT_SWITCH_OUT)
			event->values = wait_start_put(&builder, catalog, &start);
		if (event->kind == EVENT_SWITCH_IN)
			event->values = wait_end_put(&builder, catalog, &end);
		waker += event->kind == EVENT_SWITCH_IN;
		sink.put(sink.context, event);
	}
	task_writer_end(task);
	value_builder_free(&builder);
	vec_free(&events);
}

static struct trace *open_trace(int fd)
{
	static struct filter_spec none;
	struct trace *trace = NULL;

	assert_int_equal(trace_open(fd, "test", &(struct trace_query){ &none }, &trace), 0);
	return trace;
}

/* Checks how long each task answers for the first task's time from 10 to 1000. */
static void assert_critical_path(const struct script *scripts, const uint64_t *times, size_t count)
{
	struct catalog catalog = { 0 };
	int fd = empty_file();
	struct writer *writer = writer_create(fd, &catalog);
	struct wait_coverage coverage = { 0 };
	struct stack_at_time *stack_at_time;
	struct stack_history stacks;
	struct reason *root, *blocked;
	struct trace *trace;

	for (size_t i = 0; i < count; i++) {
		char name[] = { (char)('a' + i), 0 };
		struct script script = scripts[i];
		char *events = text_format("1N%s %s", name, script.events);

		script.events = events;
		write_task(writer, &catalog, &script);
		free(events);
	}
	assert_int_equal(writer_finish(writer), 0);
	trace = open_trace(fd);
	stack_at_time = stack_at_time_create(trace);
	stack_history_read(&stacks, trace);
	root = critical_path_of(&stacks, stack_at_time,
				&(struct slow_call){ .start = 10, .end = 1000 }, &coverage);
	blocked = root->reasons.items[0];
	assert_int_equal(blocked->time, 990);
	for (uint32_t task = 1; task < count; task++)
		assert_int_equal(reason_time_of_task(blocked, task), times[task]);
	reason_free(root);
	stack_history_free(&stacks);
	stack_at_time_free(stack_at_time);
	trace_free(trace);
	catalog_free(&catalog);
	close(fd);
}

TEST(test_a_waiter_that_passes_the_lock_on_is_not_the_cause)
{
	/* The second task sleeps for most of the wait, and only then asks for the lock. */
	const struct script scripts[] = { { "2>f 10O 1000I 1001<", { 1 } },
					  { "2>g 3O 900I 950O 990I 1001<", { -1, 2 } },
					  { "2>holder 1001<" } };

	assert_critical_path(scripts, (uint64_t[]){ 0, 10, 980 }, 3);
}

TEST(test_nor_is_one_that_never_had_to_wait)
{
	const struct script scripts[] = { { "2>f 10O 1000I 1001<", { 1 } },
					  { "2>g 3O 995I 1001<", { -1 } },
					  { "2>holder 1001<" },
					  { "2>h 5O 990I 1001<", { 2 } } };

	assert_critical_path(scripts, (uint64_t[]){ 0, 10, 980, 0 }, 4);
}

TEST(test_tasks_that_wake_each_other_end_the_chain)
{
	const struct script scripts[] = { { "2>f 10O 1000I 1001<", { 1 } },
					  { "2>g 10O 1000I 1001<", { 0 } } };

	assert_critical_path(scripts, (uint64_t[]){ 0, 32 * 990 }, 2);
}

static void assert_position(struct position position, const event_vec *events, uint64_t time)
{
	VEC(struct open_call) calls = { 0 };

	vec_each(event, events) {
		if (event->time <= time && event->kind == EVENT_ENTRY)
			vec_push(&calls, { event->time, event->function });
		else if (event->time <= time && event->kind == EVENT_EXIT && calls.count)
			calls.count--;
	}
	assert_int_equal(position.depth, calls.count);
	for (size_t i = 0; i < calls.count; i++) {
		assert_int_equal(position.calls[i].function, calls.items[i].function);
		assert_int_equal(position.calls[i].start, calls.items[i].start);
	}
	vec_free(&calls);
}

TEST(test_a_place_is_found_in_any_order)
{
	struct catalog catalog = { 0 };
	uint64_t seed = 5, time = 0;
	event_vec events[] = { random_events(&catalog, &seed, 20000),
			       random_events(&catalog, &seed, 9000) };
	int fd = record_interleaved(&catalog, events, ARRAY_SIZE(events), &seed, 3000);
	struct trace *trace = open_trace(fd);
	struct stack_at_time *stack_at_time = stack_at_time_create(trace);

	for (int i = 0; i < 1000; i++) {
		uint32_t task = random_below(&seed, ARRAY_SIZE(events));

		time = i % 50 ? time + random_below(&seed, 20000) - 8000 :
				random_below(&seed, 1100000);
		time %= 1100000;
		assert_position(stack_at_time_at(stack_at_time, task, time), &events[task], time);
	}
	stack_at_time_free(stack_at_time);
	trace_free(trace);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		vec_free(&events[i]);
	catalog_free(&catalog);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_waiter_that_passes_the_lock_on_is_not_the_cause),
		cmocka_unit_test(test_nor_is_one_that_never_had_to_wait),
		cmocka_unit_test(test_tasks_that_wake_each_other_end_the_chain),
		cmocka_unit_test(test_a_place_is_found_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
