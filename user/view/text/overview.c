#include "user/view/text/overview.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/waits/task_intervals.h"
#include "user/model/waits/unprobed_frames.h"
#include "user/view/text/call_paths.h"
#include "user/view/wait_text.h"

#define FEW_SAMPLES 4
#define LEAST_SHARE 20
#define MOST_SITES 4

struct running {
	uint64_t time, samples;
	uint32_t task;
};

struct sleep {
	uint64_t time;
	uint32_t task;
	const struct observation *wait;
};

typedef VEC(struct sleep) sleep_vec;

static char *task_text(struct stack_at_time *stack_at_time, const struct trace *trace,
		       uint32_t task)
{
	return text_format("%s [%u]", stack_at_time_at(stack_at_time, task, trace->stop).task_name,
			   trace->catalog->tasks.items[task].id);
}

static struct running find_busiest(const struct stack_history *stacks)
{
	const struct trace *trace = stacks->trace;
	struct running busiest = { 0 };

	vec_each(task, &trace->tasks) {
		struct running running = { .task = *task };

		vec_each(seen, &stacks->tasks[*task]) {
			if (seen->is_wait || seen->time <= trace->start || seen->time > trace->stop)
				continue;
			running.time += seen->weight;
			running.samples++;
		}
		if (running.time > busiest.time)
			busiest = running;
	}
	return busiest;
}

/* Adds the lines if they fit, and frees them. */
static bool add_within(text_list *lines, text_list more, size_t room)
{
	bool fits = lines->count + more.count <= room;

	if (fits)
		screen_append(lines, more);
	else
		text_list_free(&more);
	return fits;
}

text_list overview_busiest(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			   size_t room)
{
	const struct stack_history *stacks = sites->stacks;
	struct running busiest = find_busiest(stacks);
	struct hotspots hotspots = { 0 };
	text_list lines = { 0 }, more = { 0 };
	struct place_texts places;
	char *name;
	bool fits;

	if (busiest.samples < FEW_SAMPLES)
		return lines;
	hotspots_add(&hotspots, NULL, 0, busiest.time);
	unprobed_frames_add_samples(&(struct unprobed_frames){ stacks, &hotspots, busiest.task },
				    stacks->trace->start, stacks->trace->stop);
	hotspots_divide(&hotspots);
	places = call_paths_of_hotspots(stacks, &hotspots, busiest.time / LEAST_SHARE, false);
	name = task_text(stack_at_time, stacks->trace, busiest.task);
	screen_add(&more, "", text_format("The busiest task was %s:", name));
	screen_add_timed(&more, 0, duration_text(busiest.time).text,
			 text_format("ran%s%s (estimated from samples)", places.trunk ? " in " : "",
				     places.trunk ?: ""));
	fits = add_within(&lines, more, room);
	vec_each(branch, &places.branches) {
		more = (text_list){ 0 };
		screen_add_timed(&more, 1, duration_text(branch->time).text, branch->text);
		fits = add_within(&lines, more, fits ? room : 0);
	}
	vec_free(&places.branches);
	free(places.trunk);
	free(name);
	hotspots_free(&hotspots);
	return lines;
}

/* The longest sleep of each idle site, the shortest first. Other sites have no time. */
static sleep_vec find_sleeps(const struct wait_sites *sites)
{
	const struct trace *trace = sites->stacks->trace;
	sleep_vec sleeps = { allocate_array(struct sleep, sites->sites.count), sites->sites.count,
			     sites->sites.count };

	vec_each(task, &trace->tasks) {
		vec_each(seen, &sites->stacks->tasks[*task]) {
			const struct wait_site *site = wait_sites_get(sites, seen);
			uint64_t from = MAX(seen->time, trace->start),
				 to = MIN(seen->end, trace->stop);
			struct sleep *longest =
				site ? &sleeps.items[site - sites->sites.items] : NULL;

			if (site && site->is_idle && from < to && to - from > longest->time)
				*longest = (struct sleep){ to - from, *task, seen };
		}
	}
	vec_sort_by_key(&sleeps);
	return sleeps;
}

static void add_sleep(text_list *lines, const struct stack_history *stacks,
		      struct stack_at_time *stack_at_time, const struct sleep *sleep)
{
	struct intervals *intervals =
		intervals_begin(stacks->trace, sleep->task, sleep->wait->time);
	char *cause = wait_cause(&intervals_at(intervals, sleep->wait->time)->wait);
	char *path = call_path_of_wait(stacks, sleep->wait->node);
	char *name = task_text(stack_at_time, stacks->trace, sleep->task);

	screen_add_timed(lines, 0, duration_text(sleep->time).text,
			 text_format("%s in %s (%s)", name, path, cause));
	intervals_end(intervals);
	free(cause);
	free(path);
	free(name);
}

text_list overview_lines(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			 size_t room)
{
	sleep_vec sleeps = find_sleeps(sites);
	text_list lines = { 0 };
	bool fits = true;

	if (find_busiest(sites->stacks).samples || (sleeps.count && vec_last(&sleeps)->time))
		screen_add(&lines, "", text_copy("No call stands out: the stacks show no stall."));
	screen_append(&lines, overview_busiest(sites, stack_at_time, room - lines.count));
	for (size_t i = 0; fits && i < MIN(MOST_SITES, sleeps.count); i++) {
		const struct sleep *sleep = vec_last(&sleeps) - i;
		text_list more = { 0 };

		if (!sleep->time)
			break;
		if (!i)
			screen_add(&more, "",
				   text_copy("The longest waits were taken for idling:"));
		add_sleep(&more, sites->stacks, stack_at_time, sleep);
		fits = add_within(&lines, more, room);
	}
	vec_free(&sleeps);
	return lines;
}
