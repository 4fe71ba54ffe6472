#include "user/record/engines/bpf/budget.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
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

/* What a record of the kernel's frames costs, as a part of an emulated hit. */
#define COST_OF_RECORD 0.2

struct candidate {
	double score;
	uint32_t probe;
};

void budget_init(struct budget *budget, struct prober *prober, uint64_t now)
{
	double share = prober->tasks->binaries->selection->max_overhead;

	*budget = (struct budget){ { prober }, share, now, .window_start = now };
	budget->slack = (int64_t)(share * BURST);
	budget->credit = (int64_t)(share * HEAD_START);
	wait_thinning_init(&budget->waits, prober->tasks, prober->shared,
			   prober->costs.instruction[PROBE_EMULATED], now);
}

void budget_free(struct budget *budget)
{
	probe_shedding_free(&budget->shedding);
	vec_free(&budget->probes);
}

static struct probe *probe_of(const struct budget *budget, uint32_t number)
{
	return probes_get(&budget->shedding.prober->probes, number);
}

static uint64_t expected_cost(const struct budget *budget, const struct probe *probe)
{
	const struct probe_costs *costs = &budget->shedding.prober->costs;
	uint64_t cost = calibration_cost(costs, &probe->site);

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
	uint64_t cost = calibration_cost(&budget->shedding.prober->costs, &probe->site);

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

static double cost_of_kept(const struct budget *budget)
{
	uint64_t cost = 0;

	vec_each(number, &budget->probes) {
		const struct probe *probe = probe_of(budget, *number);

		if (probe->recent > FEW && probe_shedding_keeps(probe))
			cost += (probe->recent - FEW) * expected_cost(budget, probe);
	}
	return (double)cost;
}

static int compare_candidates(const void *left, const void *right)
{
	return compare_numbers(((const struct candidate *)right)->score,
			       ((const struct candidate *)left)->score);
}

/* Of two probes that are hit about as often, the one deeper in the stack goes first. */
static void shed_probes(struct budget *budget, double allowed)
{
	VEC(struct candidate) candidates = { 0 };
	bool fits = cost_of_kept(budget) <= allowed;

	vec_each(number, &budget->probes) {
		const struct probe *probe = probe_of(budget, *number);

		if (probe->lingers)
			probe_shedding_touch(&budget->shedding, probe->binary);
		else if (probe->recent > FEW)
			vec_push(&candidates,
				 { probe->recent * (1 + probe->depth / 16.0), *number });
	}
	vec_sort(&candidates, compare_candidates);
	vec_each(candidate, &candidates) {
		const struct probe *probe = probe_of(budget, candidate->probe);

		if (fits || !probe_shedding_keeps(probe))
			continue;
		probe_shedding_remove(&budget->shedding, candidate->probe,
				      rate_of(budget, probe->recent));
		fits = cost_of_kept(budget) <= allowed;
	}
	vec_free(&candidates);
}

void budget_review(struct budget *budget, uint64_t now)
{
	double waits = (double)MIN(budget->waits.rate, allowance_of_waits(budget)) / SECOND;
	uint64_t passed = now - budget->time;
	int64_t earned = (int64_t)(budget->share * (double)passed);
	int64_t most = (int64_t)(budget->share * BURST);
	double allowed;

	if (!budget->share)
		return;
	budget->time = now;
	wait_thinning_review(&budget->waits, now, allowance_of_waits(budget));
	budget->credit = MIN(budget->credit + earned, (int64_t)(budget->share * HEAD_START));
	earned -= (int64_t)(waits * (double)passed);
	budget->slack = MIN(budget->slack + earned - (int64_t)budget->due, most);
	budget->due = 0;
	if (budget->slack == most)
		restart_window(budget);
	if (budget->slack >= 0)
		return;
	allowed = (TARGET_SHARE * budget->share - waits) * running_time(budget);
	shed_probes(budget, allowed - shed_kernel_frames(budget, allowed));
	probe_shedding_apply(&budget->shedding,
			     tasks_find(budget->shedding.prober->tasks, budget->last_task));
	budget->credit = MAX(budget->credit - most / 2, -most);
	budget->slack = most / 2;
	budget->last_change = clock_now();
	restart_window(budget);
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
	budget->last_change = clock_now();
	/* Each probe that goes in interrupts the threads that are running. */
	if (start - budget->last_hit < TRIAL_TIME)
		budget->credit -= (int64_t)(budget->last_change - start) / 4;
	return false;
}

void budget_report(const struct budget *budget)
{
	size_t count = budget->shedding.dropped;

	if (count)
		notice("%zu function%s dropped to keep the overhead under %g%%; 'uktrace info' lists them",
		       count, count == 1 ? " was" : "s were", 100 * budget->share);
	else if (catalog_fact(budget->shedding.prober->tasks->binaries->catalog, "dropped"))
		notice("some events were dropped to keep the overhead under %g%%; 'uktrace info' says which",
		       100 * budget->share);
}
