#include "user/model/waits/reasons.h"

#include "user/base/hash_key.h"

struct reason *reason_in(struct reason *parent, enum reason_kind kind, uint64_t key)
{
	struct reason *reason = table_get(&parent->by_key, key = key_mix(key, kind));

	if (!reason) {
		reason = allocate(struct reason);
		reason->kind = kind;
		table_put(&parent->by_key, key, reason);
		vec_push(&parent->reasons, reason);
	}
	return reason;
}

/* Moves the task's share to the front. Spans come task by task, so this seldom has to search. */
struct task_share *reason_share_of(struct reason *reason, uint32_t task)
{
	struct task_share found = { task };
	size_t at = 0;

	while (at < reason->shares.count && reason->shares.items[at].task != task)
		at++;
	if (at == reason->shares.count)
		vec_push(&reason->shares, found);
	found = reason->shares.items[at];
	reason->shares.items[at] = reason->shares.items[0];
	reason->shares.items[0] = found;
	return reason->shares.items;
}

static int compare_reasons(const void *left, const void *right)
{
	const struct reason *a = *(struct reason *const *)left, *b = *(struct reason *const *)right;

	return compare_numbers(b->time, a->time) ?: compare_numbers(a->kind, b->kind);
}

static void conclude(struct reason *reason)
{
	uint64_t most = 0;

	hotspots_divide(&reason->hotspots);
	vec_sort(&reason->reasons, compare_reasons);
	vec_each(share, &reason->shares) {
		if (share->time < most)
			continue;
		most = share->time;
		reason->task = share->task;
		reason->has_other_tasks = most < reason->time / 10 * 9;
	}
}

/* The root, and then all that are below it. */
static reason_vec all_reasons(struct reason *root)
{
	reason_vec all = { 0 };

	vec_push(&all, root);
	for (size_t i = 0; i < all.count; i++) {
		const struct reason *reason = all.items[i];

		vec_append(&all, reason->reasons.items, reason->reasons.count);
	}
	return all;
}

void reason_conclude(struct reason *root)
{
	reason_vec all = all_reasons(root);

	vec_each(reason, &all)
		conclude(*reason);
	vec_free(&all);
}

uint64_t reason_time_of_task(struct reason *root, uint32_t task)
{
	reason_vec all = all_reasons(root);
	uint64_t time = 0;

	vec_each(reason, &all)
		vec_each(share, &(*reason)->shares)
			time += share->task == task ? share->time : 0;
	vec_free(&all);
	return time;
}

void reason_free(struct reason *root)
{
	reason_vec all = all_reasons(root);

	vec_each(reason, &all) {
		hotspots_free(&(*reason)->hotspots);
		vec_free(&(*reason)->reasons);
		vec_free(&(*reason)->shares);
		table_clear(&(*reason)->by_key, NULL);
		free(*reason);
	}
	vec_free(&all);
}
