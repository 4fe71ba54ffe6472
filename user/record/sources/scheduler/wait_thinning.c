#include "user/record/sources/scheduler/wait_thinning.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/text.h"

/* As parts of an emulated hit, which is measured with warm caches. A task wakes with cold ones. */
#define COST_OF_RECORD 0.5
#define COST_OF_FILE 1.5
#define COST_OF_STACK_FRAME 0.15
#define COST_OF_THINNED_WAIT 0.5

/* A wait with three records and a file, and the frames of its kernel stacks. */
#define USUAL_COST (COST_OF_THINNED_WAIT + 3 * COST_OF_RECORD + COST_OF_FILE)
#define USUAL_FRAMES 20

#define LEAST_ALLOWANCE MILLISECOND

/* A burst may spend the allowance of this many seconds at once, and this much in any case. */
#define BURST 0.5
#define LEAST_BURST (2 * MILLISECOND)

#define WINDOW (200 * MILLISECOND)

/* A lower level may well prove too dear, so it is not tried more often than this. */
#define PATIENCE SECOND

#define SHORTEST_SAMPLE_PERIOD (20 * MILLISECOND)
#define LONGEST_SAMPLE_PERIOD (256 * SHORTEST_SAMPLE_PERIOD)

#define SWEEP_PERIOD (20 * MILLISECOND)

/* A sweep must not report a wait that its task, a moment earlier, has found to be short. */
#define SWEEP_MARGIN MILLISECOND

static const uint32_t least_microseconds[] = { 0, 100, 300, 1000, 3000, 10000, 30000, 100000 };

void wait_thinning_init(struct wait_thinning *thinning, struct tasks *tasks,
			volatile struct shared_state *shared, uint64_t hit_cost, uint64_t now)
{
	*thinning = (struct wait_thinning){ tasks, shared, hit_cost, now, now, .calm_since = now };
	shared->wait_sample_period = SHORTEST_SAMPLE_PERIOD;
}

static uint64_t cost_of(const struct wait_thinning *thinning, double hits)
{
	return (uint64_t)(hits * (double)thinning->hit_cost);
}

static struct wait_costs costs_of(const struct wait_thinning *thinning, const struct record *record,
				  size_t size)
{
	struct wait_costs costs = { .records = cost_of(thinning, COST_OF_RECORD) };
	const void *whole = record;
	size_t bare = size;

	if (record->kind == RECORD_LEAVING) {
		bare = offsetof(struct leaving_record, stack);
	} else if (record->kind == RECORD_WAKING) {
		bare = offsetof(struct waking_record, stack);
	} else if (record->kind == RECORD_FILE || record->kind == RECORD_LATE_REPLY) {
		costs.records = cost_of(thinning, COST_OF_FILE);
	} else if (record->kind == RECORD_RETURNING) {
		costs.whole = 1;
		costs.samples = ((const struct returning_record *)whole)->is_sample;
		costs.records += cost_of(thinning, COST_OF_THINNED_WAIT);
	} else {
		costs.thinned = ((const struct short_waits_record *)whole)->totals.count;
		costs.totals =
			costs.records + costs.thinned * cost_of(thinning, COST_OF_THINNED_WAIT);
		costs.records = 0;
	}
	costs.kernel_stacks =
		(size - bare) / sizeof(__u64) * cost_of(thinning, COST_OF_STACK_FRAME);
	return costs;
}

/* What was in the ring before the last change says nothing about its effect. */
uint64_t wait_thinning_count(struct wait_thinning *thinning, const struct record *record,
			     size_t size)
{
	struct wait_costs costs = costs_of(thinning, record, size), *window = &thinning->window;

	if (record->time >= thinning->last_change) {
		window->whole += costs.whole;
		window->samples += costs.samples;
		window->thinned += costs.thinned;
		window->records += costs.records;
		window->kernel_stacks += costs.kernel_stacks;
		window->totals += costs.totals;
		thinning->unpaid += costs.records + costs.kernel_stacks;
	}
	return costs.records + costs.kernel_stacks + costs.totals;
}

void wait_thinning_count_user_stack(struct wait_thinning *thinning, uint64_t cost)
{
	thinning->window.user_stacks += cost;
	thinning->unpaid += cost;
	thinning->user_stack_cost = cost;
}

static double per_second(const struct wait_thinning *thinning, uint64_t amount)
{
	return (double)amount * SECOND / (double)MAX(thinning->time - thinning->window_start, 1);
}

static uint64_t cost_of_whole(const struct wait_costs *costs)
{
	return costs->records + costs->kernel_stacks + costs->user_stacks;
}

/* What so many of the window's whole waits cost in a second. */
static double rate_of_some(const struct wait_thinning *thinning, uint64_t count)
{
	return per_second(thinning, cost_of_whole(&thinning->window)) * (double)count /
	       (double)MAX(thinning->window.whole, 1);
}

/* Returns the time, or 0 if the trace has yet to begin. */
static uint64_t note(const struct wait_thinning *thinning, const char *what)
{
	uint64_t now = thinning->tasks->started ? thinning->time : 0;
	char *when = now ? text_format("%llu.%09llu", now / SECOND, now % SECOND) :
			   text_copy("the start");

	catalog_add_fact(thinning->tasks->binaries->catalog, "thinned",
			 "%s, from %s (about %.0f waits a second)", what, when,
			 per_second(thinning, thinning->window.whole + thinning->window.thinned));
	free(when);
	return now;
}

/* Only a new highest level is stored, so that a load that comes and goes adds no more. */
static void set_level(struct wait_thinning *thinning, unsigned level)
{
	uint64_t least = least_microseconds[level] * MICROSECOND;

	if (level > thinning->highest_level) {
		char *what = text_format("waits under %g ms", (double)least / MILLISECOND);

		catalog_add_property(thinning->tasks->binaries->catalog,
				     (struct catalog_property){ PROPERTY_LEAST_WAIT,
								note(thinning, what), least });
		free(what);
		thinning->highest_level = level;
		thinning->shared->has_thinned = true;
	}
	thinning->owes_sweep |= level || thinning->level;
	thinning->level = level;
	thinning->shared->least_wait = least;
}

static void drop_kernel_stacks(struct wait_thinning *thinning)
{
	if (!thinning->has_dropped_stacks)
		note(thinning, "the kernel stacks of waits");
	thinning->has_dropped_stacks = true;
	thinning->shared->wait_detail = WAITS_BRIEF;
}

static void tighten(struct wait_thinning *thinning, double allowance)
{
	volatile struct shared_state *shared = thinning->shared;
	const struct wait_costs *window = &thinning->window;

	if (shared->wait_detail == WAITS_WHOLE) {
		drop_kernel_stacks(thinning);
		if (per_second(thinning, window->records + window->user_stacks) <= allowance)
			return;
	}
	if (3 * window->samples > window->whole)
		shared->wait_sample_period =
			MIN(2 * shared->wait_sample_period, LONGEST_SAMPLE_PERIOD);
	if (2 * window->samples <= window->whole)
		set_level(thinning, MIN(thinning->level + 1, ARRAY_SIZE(least_microseconds) - 1));
}

/* What the window's waits would cost in a second, if all were recorded with so many frames. */
static double rate_unthinned(const struct wait_thinning *thinning, unsigned frames)
{
	uint64_t each = cost_of(thinning, USUAL_COST + frames * COST_OF_STACK_FRAME);

	return per_second(thinning,
			  thinning->window.whole * each + thinning->window.user_stacks +
				  thinning->window.thinned * (each + thinning->user_stack_cost));
}

static void relax(struct wait_thinning *thinning, double allowance)
{
	volatile struct shared_state *shared = thinning->shared;
	const struct wait_costs *window = &thinning->window;

	if (rate_of_some(thinning, window->samples) < allowance / 8)
		shared->wait_sample_period =
			MAX(shared->wait_sample_period / 2, SHORTEST_SAMPLE_PERIOD);
	if (rate_unthinned(thinning, 0) < allowance / 2) {
		set_level(thinning, 0);
		if (rate_unthinned(thinning, USUAL_FRAMES) < allowance / 2)
			shared->wait_detail = WAITS_WHOLE;
	} else if (rate_of_some(thinning, window->whole - window->samples) > allowance / 4) {
		thinning->calm_since = thinning->time;
	} else if (thinning->level > 1 && thinning->time - thinning->calm_since >= PATIENCE) {
		set_level(thinning, thinning->level - 1);
		thinning->calm_since = thinning->time;
	}
}

static void restart_window(struct wait_thinning *thinning)
{
	thinning->rate = (uint64_t)per_second(thinning, cost_of_whole(&thinning->window) +
								thinning->window.totals);
	thinning->window = (struct wait_costs){ 0 };
	thinning->window_start = thinning->time;
}

/* Nothing makes thinned waits cheaper, so they may take only so much from the whole ones. */
static double allowance_for_whole(const struct wait_thinning *thinning, uint64_t allowance)
{
	double rest = (double)allowance - per_second(thinning, thinning->window.totals);

	return MAX(MAX(rest, (double)allowance / 2), (double)LEAST_ALLOWANCE);
}

void wait_thinning_review(struct wait_thinning *thinning, uint64_t now, uint64_t allowance)
{
	double passed = (double)(now - thinning->time) / SECOND, allowed, burst, excess;

	if (thinning->shared->wait_detail == WAITS_NONE)
		return;
	thinning->time = now;
	allowed = allowance_for_whole(thinning, allowance);
	burst = MAX((double)allowance * BURST, (double)LEAST_BURST);
	excess = (double)thinning->unpaid - allowed * passed;
	thinning->debt = MAX(MIN(thinning->debt, burst) + excess, 0);
	thinning->unpaid = 0;
	if (thinning->debt > burst) {
		tighten(thinning, allowed);
		thinning->debt = burst * 3 / 4; /* so that the next step comes sooner */
		thinning->last_change = thinning->calm_since = now;
		restart_window(thinning);
	} else if (now - thinning->window_start >= WINDOW) {
		relax(thinning, allowed);
		restart_window(thinning);
	}
}

/* One more sweep after the thinning has ended finds the waits that began before that. */
uint64_t wait_thinning_next_sweep(struct wait_thinning *thinning, uint64_t now)
{
	if (!thinning->owes_sweep || now - thinning->last_sweep < SWEEP_PERIOD ||
	    (!thinning->level && now - thinning->window_start < SWEEP_PERIOD))
		return 0;
	thinning->last_sweep = now;
	thinning->owes_sweep = thinning->level;
	return thinning->shared->least_wait + SWEEP_MARGIN;
}
