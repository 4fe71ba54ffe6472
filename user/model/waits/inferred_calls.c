#include "user/model/waits/inferred_calls.h"

#include <sys/param.h>

#include "user/base/clock.h"

#define NOTABLE MILLISECOND
#define LEAST_SAMPLES 4
#define FEW_RUNS 3
#define MOST_STRAYS 4
#define CHANCE 0.0001 /* that one of a node's runs is so long although all its calls are short */
#define CHANCE_OF_NAMED 0.01 /* likewise, where the user has chosen the function */
#define MOST_STALLS 1024 /* that are looked at, to count those of each function */

/* Consecutive observations of a task that share a frame. */
struct run {
	uint32_t task, node;
	uint32_t first, end; /* indexes of observations */
	uint64_t cost;
	uint64_t stretch; /* the cost from one idle wait to the next, if no sleep hides there */
};

struct node_counts {
	uint64_t observations;
	uint64_t of_tasks; /* all observations of the tasks that were seen in it */
	uint64_t runs, bounded_runs; /* the latter began and ended inside the recording */
	uint32_t last_task; /* plus 1 */
};

struct inference {
	const struct wait_sites *sites;
	const struct stack_history *stacks;
	const struct stack_node *nodes;
	struct trace *trace;
	bool *matches; /* by function, if there is a pattern */
	struct node_counts *counts;
	uint64_t *function_runs;
	VEC(struct run) runs; /* those that are long enough to matter */

	/* Of the task that is being read. */
	uint32_t task;
	VEC(struct run) open; /* by depth; `cost` is the task's cost before it */
	uint64_t cost;
};

/* How well a frame can head an explanation. The last two are the program's, inside a request. */
enum merit {
	MERIT_NONE,
	MERIT_LIBRARY,
	MERIT_LOOP,
	MERIT_UNNAMED,
	MERIT_NAMED,
};

/* What a run's observations add up to. */
struct summary {
	uint64_t samples, blocked, locked_out, longest_wait;
	uint64_t own; /* the cost in its function's own code, and in the libraries that it calls */
	uint32_t waker, site;
	bool hides_sleeps;
};

static const struct observation *first_of(const struct inference *inference, const struct run *run)
{
	return &inference->stacks->tasks[run->task].items[run->first];
}

static const struct observation *last_of(const struct inference *inference, const struct run *run)
{
	return &inference->stacks->tasks[run->task].items[run->end - 1];
}

/* The part of an observation's weight that lies in the time range. */
static uint64_t cost_of(const struct inference *inference, const struct observation *observation)
{
	const struct trace *trace = inference->trace;
	uint64_t from = MAX(observation->time, trace->start);
	uint64_t to = MIN(observation->time + observation->weight, trace->stop);

	if (!observation->is_wait)
		return from == observation->time && from <= trace->stop ? observation->weight : 0;
	return from < to ? to - from : 0;
}

static bool is_bounded(const struct inference *inference, const struct run *run)
{
	return run->first && run->end < inference->stacks->tasks[run->task].count;
}

static void close_run(struct inference *inference, struct run run, uint32_t end)
{
	struct node_counts *counts = &inference->counts[run.node];
	uint32_t function = inference->nodes[run.node].function;

	run.end = end;
	run.cost = inference->cost - run.cost;
	counts->observations += run.end - run.first;
	counts->runs++;
	counts->bounded_runs += is_bounded(inference, &run);
	inference->function_runs[function]++;
	if (counts->last_task != run.task + 1)
		counts->of_tasks += inference->stacks->tasks[run.task].count;
	counts->last_task = run.task + 1;
	if (inference->matches ? inference->matches[function] && run.cost :
				 run.cost >= NOTABLE && (run.end - run.first > 1 ||
							 first_of(inference, &run)->is_wait))
		vec_push(&inference->runs, run);
}

/* Ends the runs that do not go on in the observation at `index`, and begins its others. */
static void follow(struct inference *inference, uint32_t index, uint32_t node, uint32_t kept,
		   bool may_have_idled)
{
	const struct stack_node *nodes = inference->nodes;
	uint32_t last = inference->open.count ? vec_last(&inference->open)->node : STACKS_ROOT;
	uint32_t shared =
		MIN(nodes[stack_history_common(inference->stacks, last, node)].depth, kept);

	while (inference->open.count > shared)
		close_run(inference, inference->open.items[--inference->open.count], index);
	vec_reserve(&inference->open, nodes[node].depth);
	inference->open.count = nodes[node].depth;
	for (; node != STACKS_ROOT; node = nodes[node].parent) {
		struct run *run = &inference->open.items[nodes[node].depth - 1];
		bool goes_on = nodes[node].depth <= shared;

		if (goes_on && !(may_have_idled && inference->sites->loop_nodes[node]))
			continue;
		if (goes_on)
			close_run(inference, *run, index);
		*run = (struct run){ inference->task, node, index, .cost = inference->cost };
	}
}

/* A long sleep in an unknown place may be idling too. */
static bool is_idle(const struct inference *inference, const struct observation *observation)
{
	const struct wait_site *site = wait_sites_get(inference->sites, observation);

	return observation->node == STACKS_ROOT || (site && site->is_idle);
}

/*
 * How many observations from `index` on say nothing of the calls around them: a page fault without
 * a stack, or a few stacks that could not be unwound, as amid a probed instruction.
 */
static uint32_t count_strays(const struct stack_history *stacks,
			     const observation_vec *observations, uint32_t index)
{
	const struct observation *seen = &observations->items[index];
	uint32_t most = MIN(MOST_STRAYS, observations->count - index - 1);

	if (seen->is_wait && seen->node == STACKS_ROOT)
		return seen->is_uninterruptible;
	for (uint32_t count = 0; index && !seen[-1].is_wait && count <= most; count++) {
		if (stack_history_common(stacks, seen[-1].node, seen[count].node) != STACKS_ROOT)
			return count;
		if (seen[count].is_wait && !seen[count].is_uninterruptible)
			break;
	}
	return 0;
}

static void find_runs(struct inference *inference, uint32_t task)
{
	const observation_vec *observations = &inference->stacks->tasks[task];
	uint64_t cost_at_idle = inference->cost;
	size_t runs_at_idle = inference->runs.count;
	bool is_one_stretch = false;
	uint32_t end_of_strays = 0;

	inference->task = task;
	for (uint32_t i = 0; i < observations->count; i++) {
		const struct observation *observation = &observations->items[i];

		is_one_stretch &= !observation->follows_sleep;
		if (i >= end_of_strays)
			end_of_strays = i + count_strays(inference->stacks, observations, i);
		if ((inference->matches && observation->node == STACKS_ROOT) || i < end_of_strays)
			continue;
		if (inference->matches || !is_idle(inference, observation)) {
			follow(inference, i, observation->node, observation->kept,
			       observation->follows_sleep && !inference->matches);
			inference->cost += cost_of(inference, observation);
			continue;
		}
		follow(inference, i, STACKS_ROOT, 0, false);
		for (; runs_at_idle < inference->runs.count; runs_at_idle++)
			inference->runs.items[runs_at_idle].stretch =
				is_one_stretch && observation->is_wait ?
					inference->cost - cost_at_idle :
					0;
		cost_at_idle = inference->cost;
		is_one_stretch = observation->is_wait;
	}
	follow(inference, observations->count, STACKS_ROOT, 0, false);
}

static struct summary summarize(const struct inference *inference, const struct run *run)
{
	const struct observation *first = first_of(inference, run);
	struct summary summary = { 0 };

	for (const struct observation *at = first; at <= last_of(inference, run); at++) {
		const struct wait_site *site = wait_sites_get(inference->sites, at);
		uint64_t cost = cost_of(inference, at);

		summary.hides_sleeps |= at > first && at->follows_sleep;
		if (inference->nodes[at->node].own_depth == inference->nodes[run->node].own_depth)
			summary.own += cost;
		summary.samples += !at->is_wait;
		if (!at->is_wait)
			continue;
		summary.blocked += cost;
		summary.locked_out += site && site->is_lock ? cost : 0;
		summary.site = cost > summary.longest_wait ? at->node : summary.site;
		summary.longest_wait = MAX(summary.longest_wait, cost);
		if (at->waker && cost >= summary.longest_wait / 10)
			summary.waker = at->waker;
	}
	return summary;
}

/*
 * Whether short calls, as frequent as the node's are otherwise, would not be sampled so in a row.
 * That frequency is itself uncertain, which Laplace's rule of succession allows for.
 */
static bool is_improbable(const struct inference *inference, const struct run *run, double limit)
{
	const struct node_counts *counts = &inference->counts[run->node];
	uint64_t length = run->end - run->first;
	uint64_t hits = counts->observations - length, others = counts->of_tasks - length;
	double chance = (double)counts->runs;

	for (uint64_t i = 1; i < length && chance >= limit; i++)
		chance *= (double)(hits + i) / (double)(others + i + 1);
	return chance < limit;
}

/* Whether a run is nearly all that was seen of its task, as that of main() is. */
static bool spans_life(const struct inference *inference, const struct run *run)
{
	size_t count = inference->stacks->tasks[run->task].count;

	return !run->stretch && (run->end - run->first) * 20ULL >= count * 19;
}

static bool is_stall(const struct inference *inference, const struct run *run)
{
	struct summary summary = summarize(inference, run);
	const struct node_counts *counts = &inference->counts[run->node];

	if (inference->sites->loop_nodes[run->node] && summary.own < run->cost / 5 * 4)
		return false;
	if ((summary.hides_sleeps ? summary.longest_wait : summary.blocked) > run->cost / 2)
		return true;
	if (summary.samples < LEAST_SAMPLES)
		return false;
	if (spans_life(inference, run) && counts->bounded_runs <= FEW_RUNS)
		return false;
	return (run->stretch && run->cost >= run->stretch / 3) ||
	       is_improbable(inference, run, CHANCE);
}

static bool overlap(const struct run *a, const struct run *b)
{
	return a->task == b->task && a->first < b->end && b->first < a->end;
}

static enum merit merit_of(const struct inference *inference, const struct run *run)
{
	const struct stack_node *node = &inference->nodes[run->node];
	bool is_named = function_is_named(inference->trace, node->function);
	bool is_own = function_is_own(inference->trace, node->function);

	if (function_starts_tasks(inference->trace, node->function))
		return MERIT_NONE;
	if (inference->sites->loop_nodes[run->node] || (is_own && node->own_depth == 1))
		return is_own && is_named ? MERIT_LOOP : MERIT_NONE;
	if (is_own)
		return is_named ? MERIT_NAMED : MERIT_UNNAMED;
	return is_named ? MERIT_LIBRARY : MERIT_NONE;
}

static uint64_t runs_of_function(const struct inference *inference, const struct run *run)
{
	return inference->function_runs[inference->nodes[run->node].function];
}

/*
 * Of the frames that hold most of a stall, the outermost that is particular to it: its function is
 * hardly seen more often than the rarest. A loop's frame is named only if nothing in it can be.
 */
static const struct run *head_of(const struct inference *inference, const struct run *stall)
{
	const struct run *end = stall, *head = stall;
	enum merit best = MERIT_NONE;
	uint64_t fewest = UINT64_MAX;

	for (; end <= vec_last(&inference->runs) && end->cost >= stall->cost / 5 * 4; end++) {
		enum merit merit;

		if (!overlap(end, stall))
			continue;
		merit = merit_of(inference, end);
		if (merit < best)
			continue;
		fewest = MIN(merit > best ? UINT64_MAX : fewest, runs_of_function(inference, end));
		best = merit;
		head = end;
	}
	for (const struct run *run = stall; run < end && best != MERIT_LOOP && best != MERIT_NONE;
	     run++)
		if (overlap(run, stall) && merit_of(inference, run) == best &&
		    runs_of_function(inference, run) <= fewest + fewest / 2)
			return run;
	return head;
}

static struct inferred_call call_of(const struct inference *inference, const struct run *run)
{
	const struct observation *first = first_of(inference, run), *last = last_of(inference, run);
	const struct trace *trace = inference->trace;
	struct summary summary = summarize(inference, run);
	uint64_t earliest =
		run->first ? first[-1].end : reader_task_start(trace->reader, run->task);
	uint64_t start = first->time;

	if (!first->is_wait)
		start -= MIN(first->weight, start - MIN(earliest, start));
	return (struct inferred_call){ run->task,
				       run->node,
				       MAX(start, trace->start),
				       MIN(last->end, trace->stop),
				       run->cost,
				       1,
				       summary.blocked > run->cost / 2 ? summary.site : STACKS_ROOT,
				       summary.waker,
				       summary.locked_out > run->cost / 2,
				       !is_bounded(inference, run) || first->is_partial ||
					       last->is_partial || start < trace->start ||
					       last->end > trace->stop };
}

/* The costliest first, and of those with the same observations the outermost. */
static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return compare_numbers(b->cost, a->cost)	   ?:
		       compare_numbers(a->task, b->task)   ?:
		       compare_numbers(a->first, b->first) ?:
							     compare_numbers(a->node, b->node);
}

static struct inference begin(const struct wait_sites *sites)
{
	const struct stack_history *stacks = sites->stacks;

	return (struct inference){
		sites,
		stacks,
		stacks->nodes.items,
		stacks->trace,
		.counts = allocate_array(struct node_counts, stacks->nodes.count),
		.function_runs = allocate_array(uint64_t, stacks->trace->catalog->functions.count)
	};
}

static void infer(struct inference *inference)
{
	vec_each(task, &inference->trace->tasks)
		find_runs(inference, *task);
	vec_sort(&inference->runs, compare_runs);
}

static void end(struct inference *inference)
{
	vec_free(&inference->runs);
	vec_free(&inference->open);
	free(inference->matches);
	free(inference->counts);
	free(inference->function_runs);
}

static void add_stall(const struct inference *inference, inferred_call_vec *stalls,
		      const struct run *head, size_t most)
{
	struct inferred_call call = call_of(inference, head);

	vec_each(stall, stalls) {
		if (stall->site == call.site && inference->nodes[stall->node].function ==
							inference->nodes[call.node].function) {
			stall->similar += call.cost >= stall->cost / 10;
			return;
		}
	}
	if (stalls->count < most)
		vec_push(stalls, call);
}

inferred_call_vec inferred_calls_find_stalls(const struct wait_sites *sites, size_t most)
{
	struct inference inference = begin(sites);
	inferred_call_vec stalls = { 0 };
	VEC(const struct run *) taken = { 0 };

	infer(&inference);
	vec_each(run, &inference.runs) {
		bool is_new = taken.count < MOST_STALLS;

		for (size_t i = 0; is_new && i < taken.count; i++)
			is_new = !overlap(run, taken.items[i]);
		if (!is_new || !is_stall(&inference, run))
			continue;
		vec_push(&taken, run);
		add_stall(&inference, &stalls, head_of(&inference, run), most);
	}
	vec_free(&taken);
	end(&inference);
	return stalls;
}

bool inferred_calls_find_longest(const struct wait_sites *sites, struct pattern *pattern,
				 bool only_stalls, struct inferred_call *call)
{
	struct inference inference = begin(sites);
	size_t functions = inference.trace->catalog->functions.count;
	bool is_found = false;

	inference.matches = allocate_array(bool, functions);
	for (uint32_t i = inference.stacks->first_function; i < functions; i++) {
		struct subject subject = trace_subject(inference.trace, i);

		inference.matches[i] = pattern_matches(pattern, &subject);
	}
	infer(&inference);
	for (size_t i = 0; i < MIN(inference.runs.count, MOST_STALLS) && !is_found; i++) {
		const struct run *run = &inference.runs.items[i];

		is_found = !only_stalls || is_stall(&inference, run) ||
			   is_improbable(&inference, run, CHANCE_OF_NAMED);
		if (is_found)
			*call = call_of(&inference, run);
	}
	end(&inference);
	return is_found;
}
