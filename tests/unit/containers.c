/* user/base/vec.h and table.h. */
#include "tests/unit/unit.h"

#include "user/base/table.h"
#include "user/base/vec.h"

TEST(vec_keeps_its_items_as_it_grows)
{
	static const uint32_t more[] = { 1000, 1001 };
	index_vec vec = { 0 };
	uint32_t expected = 0;

	for (uint32_t i = 0; i < 1000; i++)
		vec_push(&vec, i);
	vec_append(&vec, more, ARRAY_SIZE(more));
	vec_each(item, &vec)
		assert_int_equal(*item, expected++);
	assert_int_equal(expected, 1002);
	vec_remove(&vec, &vec.items[0]);
	assert_int_equal(vec.items[0], 1001);
	assert_int_equal(*vec_last(&vec), 1000);
	vec_free(&vec);
	assert_int_equal(vec.count, 0);
}

TEST(vec_can_push_one_of_its_own_items)
{
	address_vec vec = { 0 };

	vec_push(&vec, 1);
	for (int i = 0; i < 63; i++)
		vec_push(&vec, 2 * *vec_last(&vec));
	assert_int_equal(*vec_last(&vec), 1ULL << 63);
	vec_free(&vec);
}

TEST(searches_agree_with_a_scan)
{
	address_vec vec = { 0 };

	assert_null(vec_floor(&vec, UINT64_MAX));
	for (int i = 0; i < 200; i++)
		vec_push(&vec, (next_random() % 255 + 1) << 56);
	vec_sort_by_key(&vec);
	for (uint64_t i = 0; i < 256; i++) {
		uint64_t key = i << 56;
		size_t below = 0, equal = 0;

		vec_each(item, &vec) {
			below += *item < key;
			equal += *item == key;
		}
		assert_int_equal(vec_rank(&vec, key), below + equal);
		assert_int_equal(vec_floor(&vec, key) != NULL, below + equal > 0);
		assert_int_equal(vec_find(&vec, key) != NULL, equal > 0);
	}
	vec_free(&vec);
}

TEST(table_agrees_with_an_array)
{
	enum {
		KEYS = 300
	};
	static char values[16];
	void *model[KEYS] = { 0 };
	struct table table = { 0 };
	uint64_t keys[KEYS] = { 0, UINT64_MAX };

	for (int i = 2; i < KEYS; i++)
		keys[i] = next_random();
	for (int round = 0; round < 5000; round++) {
		size_t chosen = next_random() % KEYS, present = 0;

		model[chosen] = next_random() % 3 ? &values[round % 16] : NULL;
		if (model[chosen])
			table_put(&table, keys[chosen], model[chosen]);
		else
			table_remove(&table, keys[chosen]);
		for (int i = 0; i < KEYS; i++) {
			assert_ptr_equal(table_get(&table, keys[i]), model[i]);
			present += model[i] != NULL;
		}
		assert_int_equal(table.count, present);
	}
	table_clear(&table, NULL);
}

static void count_release(void *counter)
{
	++*(int *)counter;
}

TEST(clearing_a_table_releases_each_value_once)
{
	struct table table = { 0 };
	int released[100] = { 0 };

	for (int i = 0; i < 100; i++)
		table_put(&table, i, &released[i]);
	table_clear(&table, count_release);
	for (int i = 0; i < 100; i++)
		assert_int_equal(released[i], 1);
	assert_null(table_get(&table, 0));
	assert_null(table_next(&table, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vec_keeps_its_items_as_it_grows),
		cmocka_unit_test(vec_can_push_one_of_its_own_items),
		cmocka_unit_test(searches_agree_with_a_scan),
		cmocka_unit_test(table_agrees_with_an_array),
		cmocka_unit_test(clearing_a_table_releases_each_value_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
