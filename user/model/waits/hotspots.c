#include "user/model/waits/hotspots.h"

#include <sys/param.h>

#define SAMPLES_REACH 3 /* samples stand for at most so many times their periods */

static uint32_t child_of(struct hotspots *hotspots, uint32_t parent, uint32_t function)
{
	uint64_t key = (uint64_t)parent << 32 | function;
	uintptr_t node = (uintptr_t)table_get(&hotspots->children, key);

	if (node)
		return node;
	for (node = parent;
	     node != HOTSPOTS_ROOT && hotspots->nodes.items[node].function != function;)
		node = hotspots->nodes.items[node].parent;
	if (node == HOTSPOTS_ROOT) {
		node = hotspots->nodes.count;
		vec_push(&hotspots->nodes, { function, parent });
	}
	table_put(&hotspots->children, key, (void *)node);
	return node;
}

static bool is_same_call(const struct open_call *a, const struct open_call *b)
{
	return a->start == b->start && a->function == b->function;
}

void hotspots_add(struct hotspots *hotspots, const struct open_call *calls, size_t depth,
		  uint64_t time)
{
	size_t known = MIN(depth, hotspots->path.count);
	uint32_t node;

	if (!hotspots->nodes.count)
		vec_push(&hotspots->nodes, { 0 });
	while (known && !is_same_call(&hotspots->path.items[known - 1].call, &calls[known - 1]))
		known--;
	node = known ? hotspots->path.items[known - 1].node : HOTSPOTS_ROOT;
	for (hotspots->path.count = known; known < depth; known++) {
		node = child_of(hotspots, node, calls[known].function);
		hotspots->nodes.items[node].calls++;
		vec_push(&hotspots->path, { calls[known], node });
	}
	hotspots->nodes.items[node].self += time;
}

void hotspots_add_stack(struct hotspots *hotspots, const uint32_t *functions, size_t count,
			uint64_t weight)
{
	uint32_t from = hotspots->path.count ? vec_last(&hotspots->path)->node : HOTSPOTS_ROOT;
	uint32_t to = from;

	for (size_t i = 0; i < count; i++)
		to = child_of(hotspots, to, functions[i]);
	vec_push(&hotspots->stacks, { from, to, weight });
}

/* A few samples do not speak for a long time: what they cannot account for stays where it is. */
void hotspots_divide(struct hotspots *hotspots)
{
	struct hotspot_node *nodes = hotspots->nodes.items;
	struct division {
		uint64_t weight, time;
	} *divisions = allocate_array(struct division, hotspots->nodes.count);

	vec_each(stack, &hotspots->stacks) {
		struct division *division = &divisions[stack->from];

		division->weight += stack->weight;
		division->time = MIN(nodes[stack->from].self, SAMPLES_REACH * division->weight);
	}
	vec_each(stack, &hotspots->stacks) {
		struct division *left = &divisions[stack->from];
		uint64_t time = left->weight > stack->weight ?
					(uint64_t)((double)left->time * (double)stack->weight /
						   (double)left->weight) :
					left->time;

		time = MIN(time, left->time);
		left->weight -= stack->weight;
		left->time -= time;
		nodes[stack->from].self -= time;
		nodes[stack->to].self += time;
	}
	free(divisions);
}

void hotspots_free(struct hotspots *hotspots)
{
	vec_free(&hotspots->stacks);
	vec_free(&hotspots->nodes);
	vec_free(&hotspots->path);
	table_clear(&hotspots->children, NULL);
}

/* For each node, its hotspot: itself or a caller. A node always comes after its parent. */
static uint32_t *find_owners(const struct hotspots *hotspots, uint64_t least)
{
	const struct hotspot_node *nodes = hotspots->nodes.items;
	uint64_t *times = allocate_array(uint64_t, hotspots->nodes.count);
	uint32_t *owners = allocate_array(uint32_t, hotspots->nodes.count);

	for (size_t i = hotspots->nodes.count; --i != HOTSPOTS_ROOT;) {
		times[i] += nodes[i].self;
		if (times[i] < least)
			times[nodes[i].parent] += times[i];
	}
	for (uint32_t i = HOTSPOTS_ROOT + 1; i < hotspots->nodes.count; i++)
		owners[i] = times[i] < least ? owners[nodes[i].parent] : i;
	free(times);
	return owners;
}

static void weigh(const struct hotspots *hotspots, const uint32_t *owners, struct hotspot *hotspot)
{
	struct table times = { 0 };

	for (uint32_t i = hotspot->node; i < hotspots->nodes.count; i++) {
		const struct hotspot_node *node = &hotspots->nodes.items[i];
		uintptr_t time;

		hotspot->has_hotspots_below |= i != hotspot->node && owners[i] == i &&
					       owners[node->parent] == hotspot->node;
		if (owners[i] != hotspot->node || !node->self)
			continue;
		hotspot->time += node->self;
		if (i == HOTSPOTS_ROOT)
			continue;
		time = (uintptr_t)table_get(&times, node->function) + node->self;
		table_put(&times, node->function, (void *)time);
		if (time > hotspot->heaviest_time) {
			hotspot->heaviest = node->function;
			hotspot->heaviest_time = time;
		}
	}
	table_clear(&times, NULL);
}

static int compare_hotspots(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return compare_numbers(b->time, a->time) ?: compare_numbers(a->node, b->node);
}

uint32_t hotspots_trunk(const struct hotspots *hotspots)
{
	const struct hotspot_node *nodes = hotspots->nodes.items;
	uint64_t *times = allocate_array(uint64_t, hotspots->nodes.count), total = 0;
	size_t node = hotspots->nodes.count;

	vec_each(each, &hotspots->nodes)
		total += each->self;
	while (node && --node != HOTSPOTS_ROOT) {
		times[node] += nodes[node].self;
		if (times[node] > total / 10 * 9)
			break;
		times[nodes[node].parent] += times[node];
	}
	free(times);
	return node;
}

index_vec hotspots_callees(const struct hotspots *hotspots, uint32_t node)
{
	const struct hotspot_node *nodes = hotspots->nodes.items;
	uint64_t *times = allocate_array(uint64_t, hotspots->nodes.count);
	index_vec functions = { 0 };
	hotspot_vec callees = { 0 };

	for (uint32_t i = hotspots->nodes.count; --i > node;) {
		times[nodes[i].parent] += times[i] += nodes[i].self;
		if (nodes[i].parent == node)
			vec_push(&callees, { times[i], i });
	}
	vec_sort(&callees, compare_hotspots);
	vec_each(callee, &callees)
		vec_push(&functions, nodes[callee->node].function);
	vec_free(&callees);
	free(times);
	return functions;
}

uint32_t hotspots_counterpart(const struct hotspots *hotspots, const struct hotspots *other,
			      uint32_t node)
{
	index_vec path = { 0 };

	for (; node != HOTSPOTS_ROOT; node = other->nodes.items[node].parent)
		vec_push(&path, other->nodes.items[node].function);
	while (path.count) {
		node = (uintptr_t)table_get(&hotspots->children,
					    (uint64_t)node << 32 | path.items[--path.count]);
		if (node == HOTSPOTS_ROOT)
			break;
	}
	vec_free(&path);
	return node;
}

hotspot_vec hotspots_find(const struct hotspots *hotspots, uint64_t least)
{
	hotspot_vec found = { 0 };
	uint32_t *owners;

	if (!hotspots->nodes.count)
		return found;
	least = MAX(least, 1);
	owners = find_owners(hotspots, least);
	for (uint32_t i = 0; i < hotspots->nodes.count; i++) {
		struct hotspot hotspot = { .node = i };

		if (owners[i] != i)
			continue;
		weigh(hotspots, owners, &hotspot);
		if (hotspot.time >= least)
			vec_push(&found, hotspot);
	}
	free(owners);
	vec_sort(&found, compare_hotspots);
	return found;
}
