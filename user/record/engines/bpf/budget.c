#include "user/record/engines/bpf/budget.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/plan/uprobe/separable.h"

/* A burst may spend the share of this much time at once. */
#define BURST (200 * MILLISECOND)

/* Attaching starts with the share of this much time in hand. */
#define HEAD_START SECOND

/* How long new probes are watched before the next step. */
#define TRIAL_TIME (20 * MILLISECOND)

/* Shedding aims at this part of the share, so that it is not needed all the time. */
#define TARGET_SHARE 0.6

/* So few hits in a window say nothing about a rate. */
#define FEW 8

/* What a record of a kernel frame or of a value costs, as a part of an emulated hit. */
#define COST_OF_RECORD 0.2

/*
 * What is left of the share when it counts from the service's own time. Cold caches take the
 * rest.
 */
#define RELATIVE_PART 0.5
#define RELATIVE_PART_OF_PROBES 0.25 /* of that; an outline adds little to samples and waits */
#define FIRST_LOAD 0.2
#define LEAST_LOAD 0.04
#define LOAD_PERIOD (100 * MILLISECOND)

#define LEAST_BURST MILLISECOND

#define SAMPLES_PART (1.0 / 3)
#define LONGEST_SAMPLE_PERIOD (100 * MILLISECOND)

/* What copying a page of a stack costs, as a part of an emulated hit. */
#define COST_OF_PAGE 1.5

/* Between two windows of the functions that options name. */
#define LEAST_PAUSE (400 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)

struct candidate {
	double score;
	uint32_t probe;
};

typedef VEC(struct candidate) candidate_vec;

void budget_init(struct budget *budget, struct prober *prober, uint64_t now)
{
	double share = prober->tasks->binaries->selection->max_overhead;

	*budget = (struct budget){ { prober }, share, now, .window_start = now };
	budget->windows.shedding = &budget->shedding;
	budget->sampling.start = now;
	budget->slack = (int64_t)(share * BURST);
	budget->credit = (int64_t)(share * HEAD_START);
	wait_thinning_init(&budget->waits, prober->tasks, prober->shared,
			   prober->costs.instruction[PROBE_EMULATED], now);
}

void budget_free(struct budget *budget)
{
	probe_shedding_free(&budget->shedding);
	vec_free(&budget->windows.named);
	vec_free(&budget->probes);
}

static struct probe *probe_of(const struct budget *budget, uint32_t number)
{
	return probes_get(&budget->shedding.prober->probes, number);
}

static uint64_t expected_cost(const struct budget *budget, const struct probe *probe)
{
	const struct probe_costs *costs = &budget->shedding.prober->costs;
	uint64_t cost = calibration_cost(costs, &probe->site) + probe->reading_cost;

	if (!budget->has_only_entries || probe->role != ROLE_PLANNED)
		return cost;
	if (probe->site.flags & SITE_ENTRY &&
	    probe->binary->plan->functions[probe->site.function].exposed)
		return cost + costs->instruction[PROBE_STEPPED];
	return cost + costs->instruction[PROBE_EMULATED];
}

void budget_count_hit(struct budget *budget, struct task *task, uint32_t number, uint64_t sp)
{
	struct probe *probe = probe_of(budget, number);
	uint64_t cost = calibration_cost(&budget->shedding.prober->costs, &probe->site) +
			budget->reading_cost;

	probe->reading_cost = budget->reading_cost;
	budget->reading_cost = 0;
	budget->window_cost += cost;
	budget->last_hit = budget->time;
	if ((probe->off && !probe->lingers) || probe->refused) {
		budget->credit -= (int64_t)cost;
		return;
	}
	budget->due += expected_cost(budget, probe);
	if (!probe->recent++)
		vec_push(&budget->probes, number);
	if (!task)
		return;
	probed_task(task)->highest_sp = MAX(sp, probed_task(task)->highest_sp);
	probe->depth = 64 - __builtin_clzll((probed_task(task)->highest_sp - sp) | 1);
	budget->last_task = task->id;
}

void budget_count_activity(struct budget *budget, const struct record *record, size_t size)
{
	uint64_t cost = (uint64_t)(COST_OF_RECORD *
				   budget->shedding.prober->costs.instruction[PROBE_EMULATED]);

	if (record_is_of_wait(record)) {
		wait_thinning_count(&budget->waits, record, size);
		return;
	}
	budget->kernel_frames.count += record->kind == RECORD_KERNEL_ENTRY;
	budget->kernel_frames.cost += cost;
	budget->due += cost;
	budget->last_task = record->task;
}

void budget_count_reading(struct budget *budget, size_t size)
{
	budget->reading_cost +=
		(uint32_t)((COST_OF_RECORD + COST_OF_PAGE * (double)size / STACK_PAGE) *
			   budget->shedding.prober->costs.instruction[PROBE_EMULATED]);
}

/* A tick's interrupt costs about as much as a step. */
void budget_count_stack(struct budget *budget, const struct user_stack_record *record)
{
	const uint32_t *costs = budget->shedding.prober->costs.instruction;
	uint64_t cost = (uint64_t)(COST_OF_PAGE * costs[PROBE_EMULATED] * (double)record->size) /
			STACK_PAGE;

	if (record->sleep) {
		wait_thinning_count_user_stack(&budget->waits, cost);
		return;
	}
	budget->sampling.running += record->period;
	budget->sampling.cost += cost + costs[PROBE_STEPPED];
}

static void restart_window(struct budget *budget)
{
	vec_each(number, &budget->probes)
		probe_of(budget, *number)->recent = 0;
	budget->probes.count = 0;
	budget->kernel_frames = (struct event_cost){ 0 };
	budget->window_start = budget->time;
	budget->window_cost = 0;
}

/* How much of the window the program had for its own work. Hot probes leave it little. */
static double running_time(const struct budget *budget)
{
	double window = (double)(budget->time - budget->window_start);

	return MAX(window - (double)budget->window_cost, window / 10);
}

static uint64_t rate_of(const struct budget *budget, uint64_t count)
{
	return (uint64_t)((double)count * SECOND / running_time(budget));
}

static uint64_t allowance_of_waits(const struct budget *budget)
{
	return (uint64_t)(TARGET_SHARE / 2 * budget->share * SECOND);
}

/* The kernel's frames may have half of what is allowed. Returns what they go on costing. */
static double shed_kernel_frames(struct budget *budget, double allowed)
{
	volatile struct shared_state *state = budget->shedding.prober->shared;
	double cost = (double)budget->kernel_frames.cost;

	if (cost <= allowed / 2 || budget->kernel_frames.count < (uint64_t)FEW * FEW)
		return cost;
	if (!state->skips_kernel_frames)
		probe_shedding_note(&budget->shedding, "the kernel's frames",
				    rate_of(budget, budget->kernel_frames.count), "calls");
	state->skips_kernel_frames = true;
	return 0;
}

static double cost_of_kept(const struct budget *budget, bool only_named)
{
	uint64_t cost = 0;

	vec_each(number, &budget->probes) {
		const struct probe *probe = probe_of(budget, *number);

		if (probe->recent > FEW && probe_shedding_keeps(probe) &&
		    (!only_named || windows_serve_name(probe)))
			cost += (probe->recent - FEW) * expected_cost(budget, probe);
	}
	return (double)cost;
}

static int compare_candidates(const void *left, const void *right)
{
	return compare_numbers(((const struct candidate *)right)->score,
			       ((const struct candidate *)left)->score);
}

static void shed_in_order(struct budget *budget, const candidate_vec *candidates, double allowed,
			  bool named)
{
	bool fits = cost_of_kept(budget, named) <= allowed;

	vec_each(candidate, candidates) {
		const struct probe *probe = probe_of(budget, candidate->probe);

		if (fits || !probe_shedding_keeps(probe) || windows_serve_name(probe) != named)
			continue;
		if (!windows_close_for(&budget->windows, probe, budget->time))
			probe_shedding_remove(&budget->shedding, candidate->probe,
					      rate_of(budget, probe->recent));
		fits = cost_of_kept(budget, named) <= allowed;
	}
}

/*
 * What options name pauses only if it is too hot by itself, and the others get what it leaves. Of
 * two probes that are hit about as often, the one deeper in the stack goes first.
 */
static void shed_probes(struct budget *budget, double allowed)
{
	candidate_vec candidates = { 0 };

	vec_each(number, &budget->probes) {
		const struct probe *probe = probe_of(budget, *number);

		if (probe->lingers)
			probe_shedding_touch(&budget->shedding, probe->binary);
		else if (probe->recent > FEW)
			vec_push(&candidates,
				 { probe->recent * (1 + probe->depth / 16.0), *number });
	}
	vec_sort(&candidates, compare_candidates);
	shed_in_order(budget, &candidates, allowed, true);
	shed_in_order(budget, &candidates, allowed, false);
	vec_free(&candidates);
}

static bool is_relative(const struct binaries *binaries)
{
	if (!binaries->selection->has_default_overhead ||
	    selection_has_patterns(binaries->selection))
		return false;
	vec_each(binary, &binaries->all)
		if (probed_binary(*binary)->is_outlined)
			return true;
	return false;
}

static void choose_sample_period(struct budget *budget)
{
	struct sampling *sampling = &budget->sampling;
	double excess = sampling->share / (SAMPLES_PART * budget->share);
	uint64_t period = budget->shedding.prober->shared->sample_period;

	if (excess < 1.0 / 3)
		period /= 2;
	for (; excess > 1 && period < LONGEST_SAMPLE_PERIOD; period *= 2)
		excess /= 2;
	sampling->period = period;
}

void budget_review_events(struct budget *budget, uint64_t now)
{
	const struct binaries *binaries = budget->shedding.prober->tasks->binaries;
	struct sampling *sampling = &budget->sampling;
	double passed = (double)(now - sampling->start), load = (double)sampling->running / passed;
	bool is_due = now - sampling->start >= LOAD_PERIOD;

	if (is_due) {
		sampling->load = MAX(MAX(load, (load + sampling->load) / 2), LEAST_LOAD);
		sampling->share = (double)sampling->cost / passed;
		sampling->start = now;
		sampling->running = sampling->cost = 0;
	}
	budget->share = binaries->selection->max_overhead;
	if (is_relative(binaries))
		budget->share *= RELATIVE_PART * MIN(sampling->load ?: FIRST_LOAD, 1);
	if (is_due)
		choose_sample_period(budget);
	wait_thinning_review(&budget->waits, now, allowance_of_waits(budget));
}

static int64_t most_slack(const struct budget *budget)
{
	return (int64_t)MAX(budget->share * BURST, LEAST_BURST);
}

/* What waits and samples leave. They count only as far as they are entitled to. */
static double share_of_probes(const struct budget *budget)
{
	if (is_relative(budget->shedding.prober->tasks->binaries))
		return RELATIVE_PART_OF_PROBES * budget->share;
	return budget->share -
	       (double)MIN(budget->waits.rate, allowance_of_waits(budget)) / SECOND -
	       MIN(budget->sampling.share, SAMPLES_PART * budget->share);
}

static int64_t most_credit(const struct budget *budget)
{
	return (int64_t)(budget->share * HEAD_START);
}

/* Links for new processes are made whatever the credit, so the debt needs a bound. */
static void earn_credit(struct budget *budget, double passed)
{
	struct prober *prober = budget->shedding.prober;

	if (prober->linking_time && budget->credit > -2 * most_credit(budget))
		budget->credit -= (int64_t)prober->linking_time / 2;
	prober->linking_time = 0;
	budget->credit =
		MIN(budget->credit + (int64_t)(budget->share * passed), most_credit(budget));
}

void budget_review(struct budget *budget, uint64_t now)
{
	double passed = (double)(now - budget->time), allowed;
	int64_t most;

	if (!budget->share)
		return;
	budget->time = now;
	budget_review_events(budget, now);
	most = most_slack(budget);
	earn_credit(budget, passed);
	budget->slack += (int64_t)(share_of_probes(budget) * passed);
	budget->slack = MIN(budget->slack - (int64_t)budget->due, most);
	budget->due = 0;
	if (budget->slack == most)
		restart_window(budget);
	if (budget->slack >= 0)
		return;
	allowed = TARGET_SHARE * share_of_probes(budget) * running_time(budget);
	shed_probes(budget, allowed - shed_kernel_frames(budget, allowed));
	probe_shedding_apply(&budget->shedding,
			     tasks_find(budget->shedding.prober->tasks, budget->last_task));
	budget->credit = MAX(budget->credit - most / 2, MIN(budget->credit, -most));
	budget->slack = most / 2;
	budget->last_change = clock_now();
	restart_window(budget);
}

bool budget_has_room(const struct budget *budget)
{
	return budget->credit >= 0 && budget->slack >= most_slack(budget) / 4 * 3;
}

/* Each probe interrupts the threads that are running, as it goes in and as it comes out. */
void budget_open_windows(struct budget *budget, const probed_function_vec *functions)
{
	budget->credit -= (int64_t)windows_open(&budget->windows, functions) / 2;
	budget->last_change = clock_now();
}

void budget_resume_named(struct budget *budget)
{
	struct windows *windows = &budget->windows;
	probed_function_vec named = windows->named;

	if (!named.count || !budget->shedding.prober->tasks->started ||
	    !windows_may_open(windows, budget_has_room(budget) ? LEAST_PAUSE : LONGEST_PAUSE))
		return;
	windows->named = (probed_function_vec){ 0 };
	budget_open_windows(budget, &named);
	vec_free(&named);
}

/* The binary whose next group is to be attached. All groups that begin calls go first. */
static struct binary *find_waiting(const struct budget *budget, bool *begins_calls)
{
	struct binary *found = NULL;

	*begins_calls = false;
	vec_each(item, &budget->shedding.prober->tasks->binaries->all) {
		const struct probed_binary *own = probed_binary(*item);

		if (own->admitted >= own->groups.count)
			continue;
		found = *item;
		*begins_calls = site_begins_call(
			&probe_of(budget, own->groups.items[own->admitted].items[0])->site);
		if (*begins_calls)
			break;
	}
	return found;
}

bool budget_admit(struct budget *budget)
{
	uint64_t start = clock_now();
	bool begins_calls;
	struct binary *binary = find_waiting(budget, &begins_calls);
	bool is_settled = !budget->share || start - budget->last_change > TRIAL_TIME;

	budget->has_only_entries &= binary || !is_settled;
	if (!binary)
		return is_settled;
	if ((budget->has_only_entries && !begins_calls && !is_settled) ||
	    (budget->credit < 0 && budget->share))
		return false;
	budget->has_only_entries = begins_calls;
	probed_binary(binary)->admitted++;
	prober_attach_everywhere(budget->shedding.prober, binary);
	progress_advance(1);
	budget->last_change = clock_now();
	/* Each probe that goes in interrupts the threads that are running. */
	if (start - budget->last_hit < TRIAL_TIME)
		budget->credit -= (int64_t)(budget->last_change - start) / 4;
	return false;
}

void budget_report(const struct budget *budget)
{
	double percent = 100 * budget->shedding.prober->tasks->binaries->selection->max_overhead;
	size_t count = budget->shedding.dropped;

	if (budget->windows.has_paused_named)
		notice("what the options name was too hot to trace all the time within %g%%, and was traced in windows; 'uktrace info' has the coverage",
		       percent);
	if (count)
		notice("%zu function%s dropped to keep the overhead under %g%%; 'uktrace info' lists them",
		       count, count == 1 ? " was" : "s were", percent);
	else if (catalog_fact(budget->shedding.prober->tasks->binaries->catalog, "dropped"))
		notice("some events were dropped to keep the overhead under %g%%; 'uktrace info' says which",
		       percent);
}
