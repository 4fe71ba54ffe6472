#include "user/model/waits/unprobed_frames.h"

/*
 * How many of a stack's frames the probed calls stand for. After a tail call, or under another of
 * its names, the call has no frame there; only the innermost frame is then sure to be inside it.
 */
static size_t probed_depth(const struct unprobed_frames *frames, const index_vec *path)
{
	struct function_names *names = &frames->stacks->trace->names;
	uint32_t name;

	if (!frames->inner || !path->count)
		return 0;
	if (names->catalog->functions.items[frames->inner->function].in_kernel)
		return path->count;
	name = function_names_get(names, frames->inner->function)->first;
	for (size_t depth = path->count; depth; depth--)
		if (function_names_get(names, path->items[depth - 1])->first == name)
			return depth;
	return path->count - 1;
}

static void add(const struct unprobed_frames *frames, uint32_t node, uint64_t weight)
{
	index_vec path = { 0 };
	size_t probed;

	stack_history_path(frames->stacks, node, &path);
	probed = probed_depth(frames, &path);
	hotspots_add_stack(frames->hotspots, path.items + probed, path.count - probed, weight);
	vec_free(&path);
}

void unprobed_frames_add_samples(const struct unprobed_frames *frames, uint64_t from, uint64_t to)
{
	const observation_vec *observations = &frames->stacks->tasks[frames->task];

	for (size_t i = vec_rank(observations, from);
	     i < observations->count && observations->items[i].time <= to; i++)
		if (!observations->items[i].is_wait)
			add(frames, observations->items[i].node, observations->items[i].weight);
}

/* Where a probed library call sleeps is of no interest. */
void unprobed_frames_add_wait(const struct unprobed_frames *frames, uint64_t start, uint64_t time)
{
	const struct stack_history *stacks = frames->stacks;
	const struct observation *wait = stack_history_wait(stacks, frames->task, start);

	if (!stack_history_has_stacks(stacks))
		return;
	if (frames->inner &&
	    stacks->trace->catalog->functions.items[frames->inner->function].library_call)
		wait = NULL;
	add(frames, wait ? wait->node : STACKS_ROOT, time);
}
