#include "user/model/waits/followers.h"

#include <sys/param.h>

#include "user/base/range.h"
#include "user/model/waits/frame_names.h"

/* How many of the program's frames may lie between the pool's loop and either wait. */
#define MOST_FRAMES 2

/* The workers have a loop in common. A parent that accepts for its children is none of them. */
static bool is_one_pool(const struct stack_history *stacks, const struct wait_site *site,
			const struct wait_site *leader)
{
	const struct catalog_task *tasks = stacks->trace->catalog->tasks.items;
	const struct stack_node *nodes = stacks->nodes.items;
	uint32_t loop = nodes[stack_history_common(stacks, site->node, leader->node)].own_depth;

	return loop && site->tasks.count > 1 &&
	       MAX(nodes[site->node].own_depth, nodes[leader->node].own_depth) <=
		       loop + MOST_FRAMES &&
	       tasks[*vec_last(&site->tasks)].parent != tasks[leader->tasks.items[0]].id;
}

static range_vec list_sleeps(const struct stack_history *stacks, const struct wait_site *site)
{
	range_vec sleeps = { 0 };

	vec_each(task, &site->tasks)
		vec_each(seen, &stacks->tasks[*task])
			if (seen->is_wait && seen->node == site->node)
				vec_push(&sleeps, { seen->time, seen->end });
	vec_sort_by_key(&sleeps);
	return sleeps;
}

static bool any_overlap(const range_vec *sleeps)
{
	for (size_t i = 1; i < sleeps->count; i++)
		if (sleeps->items[i].start < sleeps->items[i - 1].end)
			return true;
	return false;
}

/* Whether a leader slept for most of the time that the others did. */
static bool have_leader(const range_vec *sleeps, const range_vec *leads)
{
	uint64_t all = 0, led = 0;

	vec_each(sleep, sleeps) {
		all += sleep->end - sleep->start;
		for (size_t i = vec_rank(leads, sleep->end);
		     i && leads->items[i - 1].end > sleep->start; i--)
			led += MIN(leads->items[i - 1].end, sleep->end) -
			       MAX(leads->items[i - 1].start, sleep->start);
	}
	return led > all / 2;
}

bool followers_wait_at(const struct stack_history *stacks, const struct wait_site *site,
		       const struct wait_site *leader)
{
	range_vec leads, sleeps;
	bool follows;

	if (!site->longest || !leader->longest || !is_one_pool(stacks, site, leader) ||
	    !(leader->takes_clients || names_poll(leader->longest->call ?: "")))
		return false;
	leads = list_sleeps(stacks, leader);
	sleeps = list_sleeps(stacks, site);
	follows = !any_overlap(&leads) && have_leader(&sleeps, &leads);
	vec_free(&sleeps);
	vec_free(&leads);
	return follows;
}
