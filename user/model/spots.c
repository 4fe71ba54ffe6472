#include "user/model/spots.h"

#include <sys/param.h>

static uint32_t child_of(struct spots *spots, uint32_t parent, uint32_t function)
{
	uint64_t key = (uint64_t)parent << 32 | function;
	uintptr_t node = (uintptr_t)table_get(&spots->children, key);

	if (node)
		return node;
	for (node = parent; node != SPOTS_ROOT && spots->nodes.items[node].function != function;)
		node = spots->nodes.items[node].parent;
	if (node == SPOTS_ROOT) {
		node = spots->nodes.count;
		vec_push(&spots->nodes, { function, parent });
	}
	table_put(&spots->children, key, (void *)node);
	return node;
}

static bool is_same_call(const struct open_call *a, const struct open_call *b)
{
	return a->start == b->start && a->function == b->function;
}

void spots_add(struct spots *spots, const struct open_call *calls, size_t depth, uint64_t time)
{
	size_t known = MIN(depth, spots->path.count);
	uint32_t node;

	if (!spots->nodes.count)
		vec_push(&spots->nodes, { 0 });
	while (known && !is_same_call(&spots->path.items[known - 1].call, &calls[known - 1]))
		known--;
	node = known ? spots->path.items[known - 1].node : SPOTS_ROOT;
	for (spots->path.count = known; known < depth; known++) {
		node = child_of(spots, node, calls[known].function);
		spots->nodes.items[node].calls++;
		vec_push(&spots->path, { calls[known], node });
	}
	spots->nodes.items[node].self += time;
}

void spots_free(struct spots *spots)
{
	vec_free(&spots->nodes);
	vec_free(&spots->path);
	table_clear(&spots->children, NULL);
}

/* For each node, the spot that it belongs to: itself, or a caller. A node comes after its parent.
 */
static uint32_t *find_owners(const struct spots *spots, uint64_t least)
{
	const struct spot_node *nodes = spots->nodes.items;
	uint64_t *times = allocate_array(uint64_t, spots->nodes.count);
	uint32_t *owners = allocate_array(uint32_t, spots->nodes.count);

	for (size_t i = spots->nodes.count; --i != SPOTS_ROOT;) {
		times[i] += nodes[i].self;
		if (times[i] < least)
			times[nodes[i].parent] += times[i];
	}
	for (uint32_t i = SPOTS_ROOT + 1; i < spots->nodes.count; i++)
		owners[i] = times[i] < least ? owners[nodes[i].parent] : i;
	free(times);
	return owners;
}

static void weigh(const struct spots *spots, const uint32_t *owners, struct spot *spot)
{
	struct table times = { 0 };

	for (uint32_t i = spot->node; i < spots->nodes.count; i++) {
		const struct spot_node *node = &spots->nodes.items[i];
		uintptr_t time;

		spot->has_spots_below |=
			i != spot->node && owners[i] == i && owners[node->parent] == spot->node;
		if (owners[i] != spot->node || !node->self)
			continue;
		spot->time += node->self;
		if (i == SPOTS_ROOT)
			continue;
		time = (uintptr_t)table_get(&times, node->function) + node->self;
		table_put(&times, node->function, (void *)time);
		if (time > spot->heaviest_time) {
			spot->heaviest = node->function;
			spot->heaviest_time = time;
		}
	}
	table_clear(&times, NULL);
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare_numbers(b->time, a->time) ?: compare_numbers(a->node, b->node);
}

index_vec spots_callees(const struct spots *spots, uint32_t node)
{
	const struct spot_node *nodes = spots->nodes.items;
	uint64_t *times = allocate_array(uint64_t, spots->nodes.count);
	index_vec functions = { 0 };
	spot_vec callees = { 0 };

	for (uint32_t i = spots->nodes.count; --i > node;) {
		times[nodes[i].parent] += times[i] += nodes[i].self;
		if (nodes[i].parent == node)
			vec_push(&callees, { times[i], i });
	}
	vec_sort(&callees, compare_spots);
	vec_each(callee, &callees)
		vec_push(&functions, nodes[callee->node].function);
	vec_free(&callees);
	free(times);
	return functions;
}

uint32_t spots_counterpart(const struct spots *spots, const struct spots *other, uint32_t node)
{
	index_vec path = { 0 };

	for (; node != SPOTS_ROOT; node = other->nodes.items[node].parent)
		vec_push(&path, other->nodes.items[node].function);
	while (path.count) {
		node = (uintptr_t)table_get(&spots->children,
					    (uint64_t)node << 32 | path.items[--path.count]);
		if (node == SPOTS_ROOT)
			break;
	}
	vec_free(&path);
	return node;
}

spot_vec spots_find(const struct spots *spots, uint64_t least)
{
	spot_vec found = { 0 };
	uint32_t *owners;

	if (!spots->nodes.count)
		return found;
	least = MAX(least, 1);
	owners = find_owners(spots, least);
	for (uint32_t i = 0; i < spots->nodes.count; i++) {
		struct spot spot = { .node = i };

		if (owners[i] != i)
			continue;
		weigh(spots, owners, &spot);
		if (spot.time >= least)
			vec_push(&found, spot);
	}
	free(owners);
	vec_sort(&found, compare_spots);
	return found;
}
