#include "user/model/lookup/images.h"

struct dated_image {
	uint64_t time;
	uint32_t image;
};

/* A forked process starts with its parent's image. Tasks are listed after their parents. */
struct history images_by_process(const struct catalog *catalog)
{
	struct history images = { 0 };
	struct table tasks = { 0 };
	VEC(struct dated_image) order = { 0 };

	/* Sorted first, so that a crafted order cannot make the insertions quadratic. */
	for (uint32_t i = 0; i < catalog->images.count; i++)
		vec_push(&order, { catalog->images.items[i].time, i });
	vec_sort_by_key(&order);
	vec_each(next, &order)
		history_add(&images, catalog->images.items[next->image].process, next->time,
			    next->image);
	vec_free(&order);
	vec_each(task, &catalog->tasks) {
		const struct catalog_task *parent = table_get(&tasks, task->parent);

		if (parent && parent->process != task->process)
			history_add(&images, task->process, task->start,
				    history_find(&images, parent->process, task->start, NO_IMAGE));
		table_put(&tasks, task->id, task);
	}
	table_clear(&tasks, NULL);
	return images;
}
