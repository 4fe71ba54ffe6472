#include "user/model/lookup/images.h"

struct period {
	uint64_t start;
	uint32_t image;
};

typedef VEC(struct period) period_vec;

struct images {
	struct table histories; /* a period_vec in the order of time, by process */
};

static void add_period(struct images *images, uint32_t process, struct period period)
{
	period_vec *history = table_get(&images->histories, process) ?: allocate(period_vec);
	size_t rank = vec_rank(history, period.start);

	vec_push(history, period);
	memmove(history->items + rank + 1, history->items + rank,
		(history->count - rank - 1) * sizeof(period));
	history->items[rank] = period;
	table_put(&images->histories, process, history);
}

/* Tasks are listed after their parents. */
struct images *images_create(const struct catalog *catalog)
{
	struct images *images = allocate(struct images);
	struct table tasks = { 0 };
	period_vec periods = { 0 };

	for (uint32_t i = 0; i < catalog->images.count; i++)
		vec_push(&periods, { catalog->images.items[i].time, i });
	vec_sort_by_key(&periods);
	vec_each(period, &periods)
		add_period(images, catalog->images.items[period->image].process, *period);
	vec_free(&periods);
	vec_each(task, &catalog->tasks) {
		const struct catalog_task *parent = table_get(&tasks, task->parent);

		if (parent && parent->process != task->process)
			add_period(
				images, task->process,
				(struct period){ task->start, images_find(images, parent->process,
									  task->start) });
		table_put(&tasks, task->id, task);
	}
	table_clear(&tasks, NULL);
	return images;
}

void images_free(struct images *images)
{
	table_each(slot, &images->histories)
		vec_free((period_vec *)slot->value);
	table_clear(&images->histories, free);
	free(images);
}

uint32_t images_find(const struct images *images, uint32_t process, uint64_t time)
{
	const period_vec *history = table_get(&images->histories, process);
	size_t rank;

	if (!history)
		return NO_IMAGE;
	rank = vec_rank(history, time);
	return history->items[rank ? rank - 1 : 0].image;
}
