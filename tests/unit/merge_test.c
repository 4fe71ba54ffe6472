/* user/record/tasks/merge.h. */
#include "tests/unit/unit.h"
#include "user/record/tasks/merge.h"

struct item {
	uint64_t time, serial;
};

TEST(nothing_is_taken_past_the_watermark)
{
	MERGE(struct item) merge = { 0 };
	struct item item = { 0 };

	assert_false(merge_take(&merge, UINT64_MAX, &item));
	vec_push(&merge, { 30 });
	vec_push(&merge, { 10 });
	assert_false(merge_take(&merge, 9, &item));
	assert_true(merge_take(&merge, 10, &item));
	assert_int_equal(item.time, 10);
	assert_false(merge_take(&merge, 29, &item));
	assert_int_equal(merge_count(&merge), 1);
	assert_int_equal(merge_peek(&merge)->time, 30);
	vec_free(&merge);
}

/* Each round pushes only what is later than the watermark before, as a reader of buffers does. */
TEST(items_come_by_time_and_then_in_the_order_of_their_pushes)
{
	MERGE(struct item) merge = { 0 };
	struct item item, last = { 0 };
	uint64_t pushed = 0, taken = 0;

	for (uint64_t watermark = 0; watermark <= 5000; watermark += 10) {
		for (uint64_t count = watermark < 4000 ? next_random() % 40 : 0; count; count--)
			vec_push(&merge, { watermark + next_random() % 100, ++pushed });
		for (; merge_take(&merge, watermark + 9, &item); last = item, taken++)
			assert_true(item.time > last.time ||
				    (item.time == last.time && item.serial > last.serial));
	}
	assert_int_equal(taken, pushed);
	assert_in_range(merge.capacity, 1, 2000);
	vec_free(&merge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_taken_past_the_watermark),
		cmocka_unit_test(items_come_by_time_and_then_in_the_order_of_their_pushes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
