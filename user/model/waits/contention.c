#include "user/model/waits/contention.h"

#include "user/model/waits/hash_key.h"
#include "user/model/waits/task_intervals.h"

#define NO_CPU UINT64_MAX

struct gatherer {
	struct contention *contention;
	struct trace *trace;
	struct stack_at_time *stack_at_time;
	uint64_t from, to;
	size_t most;
	uint64_t last_sleep; /* when the task's began, or 0 */
};

/* The catalog keeps each text once, so a pointer stands for it. */
uint64_t wait_resource(const struct wait *wait)
{
	if (wait->from.address)
		return key_mix(key_mix(0, wait->process), wait->from.address);
	if (wait->from.object)
		return key_mix(key_mix(0, (uintptr_t)wait->from.call),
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
	sequel_vec *sequels = &gatherer->contention->sequels;
	struct sequel *last = sequels->count ? vec_last(sequels) : NULL;

	if (!wait->from.call)
		return;
	if (wait->from.resumes && last && last->task == task &&
	    last->wait.start == gatherer->last_sleep)
		last->wait = *wait;
	else if (wait->from.resumes && gatherer->last_sleep)
		vec_push(sequels, { task, gatherer->last_sleep, *wait });
	gatherer->last_sleep = wait->start;
}

/* A turn's processor is known only from a switch, which may come after the span. */
static bool gather_task(struct gatherer *gatherer, uint32_t task)
{
	struct stretches *stretches = stretches_begin(gatherer->trace, task, gatherer->from);
	struct turn_taken run = { NO_CPU, gatherer->from, gatherer->from, task };
	turn_vec *runs = &gatherer->contention->runs;

	gatherer->last_sleep = 0;
	while (runs->count <= gatherer->most && run.start < gatherer->to &&
	       (run.end < gatherer->to || run.resource == NO_CPU)) {
		const struct stretch *stretch = stretches_at(stretches, run.end);

		if (stretch->kind == STRETCH_GONE)
			break;
		if (stretch->kind == STRETCH_WAITING && stretch->wait.has_details) {
			run.resource = stretch->wait.from.cpu;
			if (run.end > run.start)
				vec_push(runs, run);
			add_wakeup(gatherer, &stretch->wait);
			add_sleep(gatherer, task, &stretch->wait);
			run.resource = stretch->wait.has_wakeup ? stretch->wait.to.cpu : NO_CPU;
		}
		run.end = stretch->end;
		if (stretch->kind != STRETCH_RUNNING)
			run.start = run.end;
	}
	if (run.end > run.start && run.resource != NO_CPU)
		vec_push(runs, run);
	stretches_end(stretches);
	return runs->count <= gatherer->most;
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn_taken *a = left, *b = right;

	return compare_numbers(a->resource, b->resource) ?: compare_numbers(a->end, b->end);
}

bool contention_gather(struct contention *contention, struct trace *trace,
		       struct stack_at_time *stack_at_time, uint64_t from, uint64_t to, size_t most)
{
	struct gatherer gatherer = { contention, trace, stack_at_time, from, to, most };

	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		if (reader_task_start(trace->reader, task) < to && !gather_task(&gatherer, task))
			return false;
	vec_sort(&contention->runs, compare_turns);
	vec_sort(&contention->wakeups, compare_turns);
	return true;
}

void contention_free(struct contention *contention)
{
	vec_free(&contention->runs);
	vec_free(&contention->wakeups);
	vec_free(&contention->sequels);
}

static int compare_with_sequel(const void *left, const void *right)
{
	const struct sequel *wanted = left, *sequel = right;

	if (wanted->task != sequel->task)
		return compare_numbers(wanted->task, sequel->task);
	return wanted->start < sequel->start ? -1 : wanted->start > sequel->wait.start;
}

const struct wait *contention_outcome(const struct contention *contention, uint32_t task,
				      const struct wait *wait)
{
	const struct sequel wanted = { task, wait->start }, *sequel = NULL;

	if (contention->sequels.count && wait->from.call)
		sequel = bsearch(&wanted, contention->sequels.items, contention->sequels.count,
				 sizeof(*sequel), compare_with_sequel);
	return sequel ? &sequel->wait : wait;
}

const struct turn_taken *turns_first(const turn_vec *turns, uint64_t resource, uint64_t time)
{
	const struct turn_taken wanted = { resource, time, time };
	size_t low = 0, high = turns->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_turns(&turns->items[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < turns->count && turns->items[low].resource == resource ? &turns->items[low] :
									      NULL;
}

const struct turn_taken *turns_next(const turn_vec *turns, const struct turn_taken *turn)
{
	return turn < vec_last(turns) && turn[1].resource == turn->resource ? turn + 1 : NULL;
}
