#include "user/record/engines/live_hooks/hook_budget.h"

#include <sys/param.h>

#include "arch/process.h"
#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/engines/mcount/hook_records.h"

/* A burst may spend the share of this much time at once. */
#define BURST (200 * MILLISECOND)

/* Shedding aims at this part of the share, so that it is not needed all the time. */
#define TARGET_SHARE 0.75

/* A function that takes less than this part of the share is not worth dropping. */
#define NEGLIGIBLE 0.004

/* What a hook adds to reading the clock, and what reading a value does, in nanoseconds. */
#define COST_OF_HOOK 1.5
#define COST_OF_READING 100

/* A function that is called through a pointer tells what kind of work a program was given. */
#define WORTH_OF_DISPATCH 8

/* Calls that are left by long jumps or on other stacks must not pile up. */
#define DEEPEST 4096

/* With fewer records than this in a window, those that were lost may be of functions that have
 * gone. */
#define FLOOD 200000

#define CLOCK_READS 1000

struct candidate {
	double worth;
	uint32_t number;
};

static double time_clock_read(const struct cycles *cycles)
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < 5; round++) {
		uint64_t start = clock_now();

		for (int i = 0; i < CLOCK_READS; i++)
			cycles->counted ? arch_cycles() : clock_now();
		start = clock_now() - start;
		best = MIN(best, start);
	}
	return (double)best / CLOCK_READS;
}

void hook_budget_init(struct hook_budget *budget, struct decoder *decoder)
{
	*budget = (struct hook_budget){ decoder, decoder->tasks->binaries->selection->max_overhead,
					time_clock_read(&decoder->cycles) + COST_OF_HOOK };
	hook_budget_restart(budget);
}

void hook_budget_free(struct hook_budget *budget)
{
	vec_free(&budget->uses);
}

static void begin_window(struct hook_budget *budget)
{
	if (budget->window_cost)
		memset(budget->uses.items, 0, budget->uses.count * sizeof(*budget->uses.items));
	budget->window_cost = 0;
	budget->window_start = budget->time;
}

void hook_budget_restart(struct hook_budget *budget)
{
	budget->start = budget->time = clock_now();
	budget->slack = budget->share * BURST;
	begin_window(budget);
}

/* Ends the calls at or below a place on the stack. */
static void end_calls(struct hook_budget *budget, struct call_meter *meter, uint64_t place,
		      uint64_t count)
{
	while (meter->calls.count && vec_last(&meter->calls)->place <= place) {
		const struct metered_call *call = &meter->calls.items[--meter->calls.count];

		budget->uses.items[call->number].time +=
			(double)((count - call->count) & CYCLE_MASK) *
				(double)budget->decoder->cycles.scale / (1ULL << 32) -
			(meter->cost - call->cost);
	}
}

/* A call's readings come before its entry, and a return's before that. */
void hook_budget_count(void *context, struct task *task, const struct hook_record *record,
		       const struct hook_record *end)
{
	struct hook_budget *budget = context;
	struct call_meter *meter = &hooked_task(task)->meter;
	double before = meter->cost;

	if (cycles_to_time(&budget->decoder->cycles, record->data) < budget->start &&
	    hook_record_what(record) != HOOK_DATA) {
		meter->calls.count = 0;
		return;
	}
	while (budget->uses.count < budget->decoder->callees.count)
		vec_push(&budget->uses, { 0 });
	for (; record < end; record++) {
		uint64_t what = hook_record_what(record), place = what >> HOOK_KIND_BITS;
		uint32_t kind = what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;

		meter->unowned += kind == HOOK_READING ? COST_OF_READING : budget->record_cost;
		meter->cost += kind == HOOK_READING ? COST_OF_READING : budget->record_cost;
		if (number < budget->uses.count) {
			end_calls(budget, meter, place - 1, record->data);
			if (meter->calls.count < DEEPEST)
				vec_push(&meter->calls,
					 { place, record->data, meter->cost, number });
			budget->uses.items[number].calls++;
		} else if (kind == HOOK_RETURN && meter->calls.count) {
			size_t depth = meter->calls.count;

			number = vec_last(&meter->calls)->number;
			end_calls(budget, meter, place, record->data);
			if (meter->calls.count ==
			    depth) /* a hook behind a call of something untraced */
				meter->unowned = 0;
		} else {
			continue;
		}
		budget->uses.items[number].cost += meter->unowned;
		meter->unowned = 0;
	}
	budget->last_task = task->id;
	budget->window_cost += meter->cost - before;
	budget->slack -= meter->cost - before;
}

static int compare_worths(const void *left, const void *right)
{
	return compare_numbers(((const struct candidate *)left)->worth,
			       ((const struct candidate *)right)->worth);
}

static const struct planned_function *plan_of(const struct hook_budget *budget, uint32_t number)
{
	const struct callee *callee = &budget->decoder->callees.items[number];

	return callee->binary ? &callee->binary->plan->functions[callee->function] : NULL;
}

static void choose(struct hook_budget *budget, bool is_flooded, shed_vec *shed)
{
	double window = (double)(budget->time - budget->window_start), cost = 0, owned = 0;
	double running = MAX(window - budget->window_cost, window / 10);
	double allowed = TARGET_SHARE * budget->share * running;
	VEC(struct candidate) candidates = { 0 };

	for (uint32_t number = 0; number < budget->uses.count; number++) {
		const struct function_use *use = &budget->uses.items[number];
		const struct planned_function *plan = use->cost ? plan_of(budget, number) : NULL;

		if (!plan || plan->dropped)
			continue;
		cost += use->cost;
		if (!plan->named && use->cost > NEGLIGIBLE * allowed)
			vec_push(&candidates,
				 { MAX(use->time, 0) / use->cost *
					   (plan->is_dispatched ? WORTH_OF_DISPATCH : 1),
				   number });
	}
	/* The records that belong to no call are taken to go in step with the others. */
	vec_each(use, &budget->uses)
		owned += use->cost;
	allowed *= owned / budget->window_cost;
	if (is_flooded)
		allowed = MIN(allowed, cost / 2);
	vec_sort(&candidates, compare_worths);
	vec_each(candidate, &candidates) {
		const struct function_use *use = &budget->uses.items[candidate->number];

		if (cost <= allowed)
			break;
		cost -= use->cost;
		vec_push(shed,
			 { candidate->number, (uint64_t)((double)use->calls * SECOND / running) });
	}
	budget->spares_named |= cost > budget->share * running;
	budget->dropped += shed->count;
	vec_free(&candidates);
}

void hook_budget_review(struct hook_budget *budget, shed_vec *shed)
{
	uint64_t now = clock_now();
	double most = budget->share * BURST;
	bool is_flooded = budget->decoder->tasks->lost > budget->lost &&
			  budget->window_cost > FLOOD * budget->record_cost;

	if (!budget->share)
		return;
	budget->lost = budget->decoder->tasks->lost;
	budget->slack = MIN(budget->slack + budget->share * (double)(now - budget->time), most);
	budget->time = now;
	if (!is_flooded && budget->slack == most && now - budget->window_start > BURST)
		begin_window(budget);
	if (!is_flooded && budget->slack >= 0)
		return;
	choose(budget, is_flooded, shed);
	hook_budget_restart(budget);
}

void hook_budget_report(const struct hook_budget *budget)
{
	if (budget->spares_named)
		notice("what could not be dropped took more than %g%% by itself; name fewer functions, or colder ones",
		       100 * budget->share);
	if (budget->dropped)
		notice("%zu function%s dropped to keep the overhead under %g%%; 'uktrace info' lists them",
		       budget->dropped, budget->dropped == 1 ? " was" : "s were",
		       100 * budget->share);
}
