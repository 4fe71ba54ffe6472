#include "user/model/waits/contention.h"

#include <sys/param.h>

#include "user/base/hash_key.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/waits/task_intervals.h"
#include "user/model/waits/wait_clock.h"

#define NO_CPU UINT64_MAX

struct gatherer {
	struct contention *contention;
	struct trace *trace;
	struct stack_at_time *stack_at_time;
	uint64_t from, to;
	size_t most;
	uint64_t last_sleep; /* when the task's last sleep began, or 0 */
	struct wait_clock *clock; /* the task's, if the recording has thinned waits */
};

/* The catalog keeps each text once, so a pointer stands for it. */
uint64_t wait_resource(const struct wait *wait)
{
	if (wait->from.address)
		return key_mix(key_mix(0, wait->process), wait->from.address);
	if (wait->from.object)
		return key_mix(key_mix(wait->from.identity, (uintptr_t)wait->from.call),
			       (uintptr_t)wait->from.object);
	return 0;
}

static void add_wakeup(struct gatherer *gatherer, const struct wait *wait)
{
	uint64_t resource = wait_resource(wait);
	uint32_t waker = stack_at_time_task(gatherer->stack_at_time, &wait->to.waker, wait->woken);

	if (resource && waker != NO_TASK && !wait->to.signal)
		vec_push(&gatherer->contention->wakeups,
			 { resource, wait->woken, wait->woken, waker });
}

static void add_sleep(struct gatherer *gatherer, uint32_t task, const struct wait *wait)
{
	restart_vec *restarts = &gatherer->contention->restarts;
	struct restart *last = restarts->count ? vec_last(restarts) : NULL;

	if (!wait->from.call)
		return;
	if (wait->from.resumes && last && last->task == task &&
	    last->wait.start == gatherer->last_sleep)
		last->wait = *wait;
	else if (wait->from.resumes && gatherer->last_sleep)
		vec_push(restarts, { task, gatherer->last_sleep, *wait });
	gatherer->last_sleep = wait->start;
}

static void push_run(struct gatherer *gatherer, struct resource_use run)
{
	if (run.end > run.start && run.resource != NO_CPU)
		vec_push(&gatherer->contention->runs, run);
}

static const struct short_waits *short_waits_in(struct gatherer *gatherer,
						const struct resource_use *run)
{
	const struct short_waits *waits;

	if (!gatherer->clock)
		return NULL;
	wait_clock_read(gatherer->clock, run->start);
	waits = wait_clock_short_waits(gatherer->clock);
	return waits && waits->start < run->end ? waits : NULL;
}

/* It is not known when or where a task ran among its thinned waits, so that time is left out. */
static void add_run(struct gatherer *gatherer, struct resource_use run, uint64_t last_cpu)
{
	for (const struct short_waits *waits; (waits = short_waits_in(gatherer, &run));) {
		push_run(gatherer,
			 (struct resource_use){ run.resource, run.start, waits->start, run.task });
		run.resource = waits->cpu;
		run.start = MIN(waits->end, run.end);
		if (run.start == run.end)
			return;
	}
	if (last_cpu != NO_CPU)
		run.resource = last_cpu;
	push_run(gatherer, run);
}

/* Lists a task's runs and wake-ups. A run's CPU comes from a switch, perhaps after the span. */
static bool gather_task(struct gatherer *gatherer, uint32_t task)
{
	struct intervals *intervals = intervals_begin(gatherer->trace, task, gatherer->from);
	struct resource_use run = { NO_CPU, gatherer->from, gatherer->from, task };
	use_vec *runs = &gatherer->contention->runs;
	struct wait_coverage coverage = { 0 };

	gatherer->last_sleep = 0;
	if (least_wait_until(gatherer->trace->catalog, UINT64_MAX))
		gatherer->clock =
			wait_clock_begin(gatherer->trace, task, &coverage, gatherer->from);
	while (runs->count <= gatherer->most && run.start < gatherer->to &&
	       (run.end < gatherer->to || run.resource == NO_CPU)) {
		const struct interval *interval = intervals_at(intervals, run.end);

		if (interval->kind == INTERVAL_AFTER_END)
			break;
		if (interval->kind == INTERVAL_WAITING && interval->wait.has_details) {
			add_run(gatherer, run, interval->wait.from.cpu);
			add_wakeup(gatherer, &interval->wait);
			add_sleep(gatherer, task, &interval->wait);
			run.resource = interval->wait.has_wakeup ? interval->wait.to.cpu : NO_CPU;
		}
		run.end = interval->end;
		if (interval->kind != INTERVAL_RUNNING)
			run.start = run.end;
	}
	add_run(gatherer, run, NO_CPU);
	wait_clock_end(gatherer->clock);
	intervals_end(intervals);
	return runs->count <= gatherer->most;
}

static int compare_uses(const void *left, const void *right)
{
	const struct resource_use *a = left, *b = right;

	return compare_numbers(a->resource, b->resource) ?: compare_numbers(a->end, b->end);
}

bool contention_gather(struct contention *contention, struct trace *trace,
		       struct stack_at_time *stack_at_time, uint64_t from, uint64_t to, size_t most)
{
	struct gatherer gatherer = { contention, trace, stack_at_time, from, to, most };

	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		if (reader_task_start(trace->reader, task) < to && !gather_task(&gatherer, task))
			return false;
	vec_sort(&contention->runs, compare_uses);
	vec_sort(&contention->wakeups, compare_uses);
	return true;
}

void contention_free(struct contention *contention)
{
	vec_free(&contention->runs);
	vec_free(&contention->wakeups);
	vec_free(&contention->restarts);
}

static int compare_with_restart(const void *left, const void *right)
{
	const struct restart *wanted = left, *restart = right;

	if (wanted->task != restart->task)
		return compare_numbers(wanted->task, restart->task);
	return wanted->start < restart->start ? -1 : wanted->start > restart->wait.start;
}

const struct wait *contention_outcome(const struct contention *contention, uint32_t task,
				      const struct wait *wait)
{
	const struct restart wanted = { task, wait->start }, *restart = NULL;

	if (contention->restarts.count && wait->from.call)
		restart = bsearch(&wanted, contention->restarts.items, contention->restarts.count,
				  sizeof(*restart), compare_with_restart);
	return restart ? &restart->wait : wait;
}

const struct resource_use *uses_first(const use_vec *uses, uint64_t resource, uint64_t time)
{
	const struct resource_use wanted = { resource, time, time };
	size_t low = 0, high = uses->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_uses(&uses->items[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < uses->count && uses->items[low].resource == resource ? &uses->items[low] :
									    NULL;
}

const struct resource_use *uses_next(const use_vec *uses, const struct resource_use *use)
{
	return use < vec_last(uses) && use[1].resource == use->resource ? use + 1 : NULL;
}
