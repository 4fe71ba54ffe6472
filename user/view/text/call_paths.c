#include "user/view/text/call_paths.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/waits/frame_names.h"
#include "user/view/output/screen_lines.h"

#define NAME_WIDTH 56
#define TRUNK_WIDTH 96
#define BRANCH_WIDTH 50
#define MOST_BRANCHES 6
#define ENOUGH_FRAMES 3
#define SEPARATOR " > "
#define GAP " > ... > "

struct path {
	const struct stack_history *stacks;
	struct trace *trace;
	index_vec functions; /* the outermost first */
	bool is_wait;
	bool *is_shown;
};

char *call_path_name(struct trace *trace, uint32_t function)
{
	const char *name = trace_name(trace, function);

	return strlen(name) > NAME_WIDTH ? text_format("%.*s...", NAME_WIDTH - 3, name) :
					   text_copy(name);
}

static bool is_own(const struct path *path, size_t index)
{
	return function_is_own(path->trace, path->functions.items[index]);
}

static bool is_named(const struct path *path, size_t index)
{
	return function_is_named(path->trace, path->functions.items[index]);
}

/* How many frames are left without those of libraries at the inner end. */
static size_t own_depth(const struct path *path)
{
	size_t depth = path->functions.count;

	while (depth && !is_own(path, depth - 1))
		depth--;
	return depth;
}

static char *shown_text(const struct path *path)
{
	char *text = text_copy("");

	for (size_t i = 0; i < path->functions.count; i++) {
		if (!path->is_shown[i])
			continue;
		if (*text)
			sentence_add(&text, text_copy(path->is_shown[i - 1] ? SEPARATOR : GAP));
		sentence_add(&text, call_path_name(path->trace, path->functions.items[i]));
	}
	return text;
}

/*
 * Shows where the stack ends: the program's call of a library, and for running code the innermost
 * frame too. An unnamed frame comes with its nearest named caller.
 */
static void show_end(struct path *path)
{
	size_t count = path->functions.count, library = own_depth(path), last = count - 1;

	if (library && library < count && is_named(path, library)) {
		path->is_shown[library] = true;
		if (path->is_wait || !is_named(path, last))
			return;
	}
	path->is_shown[last] = !path->is_wait;
	while (last && !is_named(path, last))
		last--;
	path->is_shown[last] = true;
}

/*
 * The lower, the more a frame says: few other stacks have it, or it names a lock that is
 * awaited.
 */
static size_t commonness(const struct path *path, size_t index)
{
	uint32_t function = path->functions.items[index];

	if (path->is_wait && names_lock(trace_name(path->trace, function)))
		return 0;
	return stack_history_spread(path->stacks, function);
}

/* What every task starts in says nothing, and neither does where in a library a task sleeps. */
static bool is_telling(const struct path *path, size_t index)
{
	const char *name = trace_name(path->trace, path->functions.items[index]);

	if (!is_named(path, index) ||
	    function_starts_tasks(path->trace, path->functions.items[index]))
		return false;
	return is_own(path, index) ||
	       (*name != '_' && index >= own_depth(path) && (!path->is_wait || !own_depth(path)));
}

/* The most telling frame that is not shown yet, or the count. Of equal ones, the innermost. */
static size_t best_hidden(const struct path *path)
{
	size_t best = path->functions.count;

	for (size_t i = 0; i < path->functions.count; i++)
		if (!path->is_shown[i] && is_telling(path, i) &&
		    (best == path->functions.count ||
		     commonness(path, i) <= commonness(path, best)))
			best = i;
	return best;
}

/* Frees the path. Its most telling frame is shown whatever the width. */
static char *shorten(struct path *path, size_t width)
{
	size_t rarest = SIZE_MAX;
	char *text;

	path->is_shown = allocate_array(bool, path->functions.count);
	show_end(path);
	text = shown_text(path);
	for (size_t added = 0, next; (next = best_hidden(path)) < path->functions.count; added++) {
		char *longer;

		if (added >= ENOUGH_FRAMES && commonness(path, next) / 4 > rarest)
			break;
		if (rarest == SIZE_MAX || !rarest)
			rarest = commonness(path, next);
		path->is_shown[next] = true;
		longer = shown_text(path);
		if (added && strlen(longer) > width) {
			free(longer);
			break;
		}
		free(text);
		text = longer;
	}
	free(path->is_shown);
	vec_free(&path->functions);
	return text;
}

char *call_path_of_wait_within(const struct stack_history *stacks, uint32_t node, size_t width)
{
	struct path path = { stacks, stacks->trace, .is_wait = true };

	stack_history_path(stacks, node, &path.functions);
	return shorten(&path, width);
}

char *call_path_of_wait(const struct stack_history *stacks, uint32_t node)
{
	return call_path_of_wait_within(stacks, node, TRUNK_WIDTH);
}

char *call_path_of_callers(const struct stack_history *stacks, uint32_t node)
{
	struct path path = { stacks, stacks->trace };

	stack_history_path(stacks, node, &path.functions);
	while (path.functions.count && !is_named(&path, path.functions.count - 1))
		path.functions.count--;
	if (path.functions.count && !function_starts_tasks(path.trace, *vec_last(&path.functions)))
		return shorten(&path, BRANCH_WIDTH);
	vec_free(&path.functions);
	return NULL;
}

/* The frames below `top` down to `node`, and further callers until one has a name. */
static char *hotspot_path(struct path path, const struct hotspots *hotspots, uint32_t top,
			  uint32_t node, size_t width)
{
	bool has_name = false, is_above = false;

	for (; node != HOTSPOTS_ROOT; node = hotspots->nodes.items[node].parent) {
		uint32_t function = hotspots->nodes.items[node].function;

		is_above |= node == top;
		if (is_above && has_name)
			break;
		has_name |= function_is_named(path.trace, function);
		vec_push(&path.functions, function);
	}
	for (size_t i = 0, j = path.functions.count; i + 1 < j; i++) {
		uint32_t inner = path.functions.items[i];

		path.functions.items[i] = path.functions.items[--j];
		path.functions.items[j] = inner;
	}
	return path.functions.count ? shorten(&path, width) : NULL;
}

static char *branch_text(struct path path, const struct hotspots *hotspots, uint32_t trunk,
			 const struct hotspot *hotspot)
{
	const struct hotspot_node *node = &hotspots->nodes.items[hotspot->node];
	bool is_spread = node->self < hotspot->time / 4 * 3;
	char *frames = hotspot_path(path, hotspots, trunk, hotspot->node, BRANCH_WIDTH), *text;

	if (!frames)
		return text_copy(is_spread ? "in many functions" : "where no stack was taken");
	if (is_spread && hotspot->node == trunk)
		text = text_format("elsewhere in %s", frames);
	else
		text = text_format("in %s%s", frames,
				   is_spread		       ? " and below" :
				   hotspot->has_hotspots_below ? " itself" :
								 "");
	free(frames);
	return text;
}

struct place_texts call_paths_of_hotspots(const struct stack_history *stacks,
					  const struct hotspots *hotspots, uint64_t least,
					  bool is_wait)
{
	struct path path = { stacks, stacks->trace, .is_wait = is_wait };
	uint32_t trunk = hotspots_trunk(hotspots);
	struct place_texts places = { hotspot_path(path, hotspots, HOTSPOTS_ROOT, trunk,
						   TRUNK_WIDTH) };
	uint64_t total = 0;
	hotspot_vec found;

	/* A single sample is no hotspot. */
	vec_each(node, &hotspots->nodes)
		total += node->self;
	found = hotspots_find(hotspots,
			      is_wait ? least :
					MAX(least, total / (hotspots->stacks.count + 1) * 3 / 2));
	if (found.count == 1 && found.items[0].node == trunk)
		found.count = 0;
	for (size_t i = 0; i < found.count && i < MOST_BRANCHES; i++)
		vec_push(&places.branches, { found.items[i].time,
					     branch_text(path, hotspots, trunk, &found.items[i]) });
	vec_free(&found);
	return places;
}
