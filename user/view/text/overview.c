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

struct task_time {
	uint64_t time;
	uint32_t task;
	uint64_t samples;
	const struct observation *wait;
};

typedef VEC(struct task_time) task_time_vec;

static char *task_text(struct stack_at_time *stack_at_time, const struct trace *trace,
		       uint32_t task)
{
	return text_format("%s [%u]", stack_at_time_at(stack_at_time, task, trace->stop).task_name,
			   trace->catalog->tasks.items[task].id);
}

/* Finds the task that ran most, and for each idle site its longest sleep. */
static struct task_time survey(const struct wait_sites *sites, task_time_vec *sleeps)
{
	const struct trace *trace = sites->stacks->trace;
	struct task_time busiest = { 0 };

	vec_each(task, &trace->tasks) {
		struct task_time running = { .task = *task };

		vec_each(seen, &sites->stacks->tasks[*task]) {
			const struct wait_site *site = wait_sites_get(sites, seen);
			uint64_t from = MAX(seen->time, trace->start),
				 to = MIN(seen->end, trace->stop);

			if (from > to)
				continue;
			running.time += seen->is_wait ? 0 : seen->weight;
			running.samples += !seen->is_wait;
			if (site && site->is_idle &&
			    to - from > sleeps->items[site - sites->sites.items].time)
				sleeps->items[site - sites->sites.items] =
					(struct task_time){ to - from, *task, .wait = seen };
		}
		if (running.time > busiest.time)
			busiest = running;
	}
	return busiest;
}

static void add_running(text_list *lines, const struct stack_history *stacks, char *name,
			struct task_time busiest)
{
	struct hotspots hotspots = { 0 };
	struct place_texts places;

	hotspots_add(&hotspots, NULL, 0, busiest.time);
	unprobed_frames_add_samples(&(struct unprobed_frames){ stacks, &hotspots, busiest.task },
				    stacks->trace->start, stacks->trace->stop);
	hotspots_divide(&hotspots);
	places = call_paths_of_hotspots(stacks, &hotspots, busiest.time / LEAST_SHARE, false);
	screen_add(lines, "", text_format("The busiest task was %s:", name));
	screen_add_timed(lines, 0, duration_text(busiest.time).text,
			 text_format("ran%s%s (estimated from samples)", places.trunk ? " in " : "",
				     places.trunk ?: ""));
	vec_each(branch, &places.branches)
		screen_add_timed(lines, 1, duration_text(branch->time).text, branch->text);
	vec_free(&places.branches);
	free(places.trunk);
	free(name);
	hotspots_free(&hotspots);
}

static text_list sleep_lines(const struct stack_history *stacks, char *name,
			     const struct task_time *sleep)
{
	struct intervals *intervals =
		intervals_begin(stacks->trace, sleep->task, sleep->wait->time);
	char *cause = wait_cause(&intervals_at(intervals, sleep->wait->time)->wait);
	char *path = call_path_of_wait(stacks, sleep->wait->node);
	text_list lines = { 0 };

	screen_add_timed(&lines, 0, duration_text(sleep->time).text,
			 text_format("%s in %s (%s)", name, path, cause));
	intervals_end(intervals);
	free(cause);
	free(path);
	free(name);
	return lines;
}

text_list overview_lines(const struct wait_sites *sites, struct stack_at_time *stack_at_time,
			 size_t room)
{
	const struct stack_history *stacks = sites->stacks;
	task_time_vec sleeps = { allocate_array(struct task_time, sites->sites.count),
				 sites->sites.count, sites->sites.count };
	struct task_time busiest = survey(sites, &sleeps);
	text_list lines = { 0 };

	vec_sort_by_key(&sleeps);
	if (busiest.samples || (sleeps.count && vec_last(&sleeps)->time))
		screen_add(&lines, "", text_copy("No call stands out: the stacks show no stall."));
	if (busiest.samples >= FEW_SAMPLES)
		add_running(&lines, stacks, task_text(stack_at_time, stacks->trace, busiest.task),
			    busiest);
	for (size_t i = 0; i < MOST_SITES && i < sleeps.count && (vec_last(&sleeps) - i)->time;
	     i++) {
		const struct task_time *sleep = vec_last(&sleeps) - i;
		text_list more = sleep_lines(
			stacks, task_text(stack_at_time, stacks->trace, sleep->task), sleep);

		if (lines.count + !i + more.count > room) {
			text_list_free(&more);
			break;
		}
		if (!i)
			screen_add(&lines, "",
				   text_copy("The longest waits were taken for idling:"));
		screen_append(&lines, more);
	}
	if (lines.count > room)
		screen_cut(&lines, room);
	vec_free(&sleeps);
	return lines;
}
