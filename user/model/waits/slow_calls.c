#include "user/model/waits/slow_calls.h"

#include <errno.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/model/lookup/coverage.h"
#include "user/model/lookup/suggestions.h"
#include "user/model/task_stream.h"
#include "user/model/waits/idle_sites.h"
#include "user/model/waits/stalls.h"

#define NOTABLE MILLISECOND
#define LEAST_SHARE 10 /* a further slow call has at least a tenth of the worst one's score */

/* A call's cost is measured twice: without its idle waits, and with them. */
enum measure {
	WITHOUT_IDLE,
	WITH_IDLE,
	MEASURES
};

struct frame {
	uint64_t start[MEASURES]; /* by each measure */
	uint64_t in_callees[MEASURES];
	uint64_t largest_callee[MEASURES]; /* among the program's own functions */
	uint64_t idle_waits; /* of the task so far */
	uint32_t caller;
	bool has_caller, is_timed;
};

enum ownership {
	OWNERSHIP_UNKNOWN,
	OWNERSHIP_OWN, /* the program's own, or with a pattern, a match */
	OWNERSHIP_OTHER,
};

struct candidate {
	struct slow_call worst[MEASURES];
	uint64_t calls, total;
};

struct search {
	struct trace *trace;
	struct pattern *pattern; /* or NULL */
	const struct wait_sites *sites;
	stall_vec *stalls; /* that probed calls may cover */
	uint8_t *ownerships; /* by function */
	struct table candidates; /* by the first function of a name */
	struct candidate **by_function;
	uint32_t task;
	struct idle_sites idle_sites;
	VEC(struct open_call) calls;
	VEC(struct frame) frames;
	struct wait wait;
	bool is_waiting;
	uint64_t idle_time, idle_waits;
};

static __attribute__((noinline)) bool matches(struct search *search, uint32_t number)
{
	struct subject subject = trace_subject(search->trace, number);

	return pattern_matches(search->pattern, &subject);
}

static bool is_own(struct search *search, uint32_t function)
{
	if (search->ownerships[function] == OWNERSHIP_UNKNOWN) {
		bool counts = search->pattern ? matches(search, function) :
						function_is_own(search->trace, function);

		search->ownerships[function] = counts ? OWNERSHIP_OWN : OWNERSHIP_OTHER;
	}
	return search->ownerships[function] == OWNERSHIP_OWN;
}

static struct candidate *candidate_for(struct search *search, uint32_t function)
{
	uint32_t first;

	if (search->by_function[function])
		return search->by_function[function];
	first = function_names_get(&search->trace->names, function)->first;
	if (!table_get(&search->candidates, first))
		table_put(&search->candidates, first, allocate(struct candidate));
	return search->by_function[function] = table_get(&search->candidates, first);
}

/* The time by a measure. The probes' cost is an estimate, so this may run backwards. */
static uint64_t clock_of(const struct search *search, const struct event *event,
			 enum measure measure)
{
	return event->time - event->overhead - (measure == WITHOUT_IDLE ? search->idle_time : 0);
}

static void enter(struct search *search, const struct event *entry)
{
	struct frame frame = { { clock_of(search, entry, WITHOUT_IDLE),
				 clock_of(search, entry, WITH_IDLE) },
			       .idle_waits = search->idle_waits,
			       .caller = entry->function,
			       .is_timed = entry_is_timed(entry->manner) };

	if (search->frames.count && is_own(search, vec_last(&search->calls)->function)) {
		frame.caller = vec_last(&search->calls)->function;
		frame.has_caller = true;
	} else if (search->frames.count && vec_last(&search->frames)->has_caller) {
		frame.caller = vec_last(&search->frames)->caller;
		frame.has_caller = true;
	}
	vec_push(&search->frames, frame);
	vec_push(&search->calls, { entry->time, entry->function });
}

/* main(), a thread's start routine, or a loop in them that waits for work. */
static bool is_main_loop(struct search *search, const struct frame *frame,
			 const struct slow_call *call, enum measure measure)
{
	bool loops = measure == WITHOUT_IDLE && search->idle_waits - frame->idle_waits > 1;

	if (call->end - call->start >= search->idle_sites.life / 2 &&
	    (!frame->has_caller || !frame->is_timed || loops))
		return true;
	return !frame->has_caller &&
	       !strcmp(search->trace->catalog->functions.items[call->function].symbol, "main");
}

/* Its own time holds whatever has no probes, and the idling that was too short to record. */
static bool is_left_to_stacks(struct search *search, const struct frame *frame,
			      const struct slow_call *call, enum measure measure)
{
	bool loops = search->idle_waits - frame->idle_waits > 1;

	return stack_history_has_stacks(search->sites->stacks) &&
	       (!frame->is_timed || (loops && is_main_loop(search, frame, call, measure)) ||
		wait_sites_has_loop(search->sites, call->function));
}

/*
 * A library call counts half, so that the function which made it is preferred. A loop's own code
 * counts for one round.
 */
static uint64_t score_of(struct search *search, const struct frame *frame,
			 const struct slow_call *call, const uint64_t *costs, enum measure measure)
{
	uint64_t rounds = measure == WITHOUT_IDLE ? search->idle_waits - frame->idle_waits : 1;
	uint64_t cost = costs[measure];

	if (is_left_to_stacks(search, frame, call, measure))
		return 0;
	if (!is_own(search, call->function))
		return !call->depth || is_own(search,
					      search->calls.items[call->depth - 1].function) ?
			       cost / 2 :
			       0;
	if (is_main_loop(search, frame, call, measure) ||
	    frame->largest_callee[measure] > cost / 5 * 4 || cost < costs[WITH_IDLE] / 2)
		return (cost - MIN(frame->in_callees[measure], cost)) / MAX(rounds, 1);
	return cost;
}

static void offer(struct candidate *candidate, enum measure measure, const struct slow_call *call,
		  uint64_t score)
{
	if (score > candidate->worst[measure].score) {
		candidate->worst[measure] = *call;
		candidate->worst[measure].score = score;
	}
}

/* Scores a call that has ended. Kernel frames and a library's callees count for the call above. */
static void score_call(struct search *search, const struct frame *frame,
		       const struct slow_call *call, const struct event *exit)
{
	struct frame *parent = call->depth ? &search->frames.items[call->depth - 1] : NULL;
	uint64_t costs[MEASURES];

	for (enum measure m = 0; m < MEASURES; m++)
		costs[m] = MAX((int64_t)(clock_of(search, exit, m) - frame->start[m]), 0);
	for (enum measure m = 0; m < MEASURES; m++) {
		offer(candidate_for(search, call->function), m, call,
		      score_of(search, frame, call, costs, m));
		if (!parent)
			continue;
		parent->in_callees[m] += costs[m];
		parent->largest_callee[m] =
			MAX(parent->largest_callee[m],
			    is_own(search, call->function) ? costs[m] : frame->largest_callee[m]);
	}
}

static void leave(struct search *search, const struct event *exit, bool is_seen)
{
	const struct frame *frame = &search->frames.items[--search->frames.count];
	const struct open_call *open = &search->calls.items[--search->calls.count];
	struct slow_call call = { search->task,
				  open->function,
				  search->calls.count,
				  frame->caller,
				  open->start,
				  exit->time,
				  .is_partial = !frame->is_timed || !is_seen };
	struct candidate *candidate;

	if (search->pattern ? !is_own(search, call.function) :
			      search->trace->catalog->functions.items[call.function].in_kernel)
		return;
	candidate = candidate_for(search, call.function);
	candidate->calls++;
	candidate->total += call.end - call.start;
	if (search->pattern) {
		offer(candidate, WITH_IDLE, &call, call.end - call.start + 1);
		return;
	}
	score_call(search, frame, &call, exit);
	if (search->stalls->count && is_own(search, call.function) &&
	    !is_left_to_stacks(search, frame, &call, WITHOUT_IDLE))
		stalls_offer(search->stalls, search->trace, &call);
}

static bool is_idling(const struct search *search)
{
	const struct observation *wait =
		stack_history_wait(search->sites->stacks, search->task, search->wait.start);

	if (wait)
		return wait_sites_get(search->sites, wait)->is_idle;
	return idle_sites_contain(&search->idle_sites, &search->wait, search->calls.items,
				  search->calls.count);
}

static void end_wait(struct search *search, const struct event *exit)
{
	search->is_waiting = false;
	if (is_idling(search)) {
		search->idle_time += exit->time - search->wait.start;
		search->idle_waits += search->wait.from.state == WAIT_ASLEEP;
	}
}

static void put_event(void *context, const struct event *event)
{
	struct search *search = context;
	const struct trace *trace = search->trace;

	if (!event_is_frame(event))
		return;
	if (!trace_is_wait(trace, event->function)) {
		if (event->kind == EVENT_ENTRY)
			enter(search, event);
		else
			leave(search, event, event->manner != EXIT_UNOBSERVED);
	} else if (!search->pattern && event->kind == EVENT_ENTRY) {
		wait_begin(&search->wait, trace, event);
		search->is_waiting = true;
	} else if (!search->pattern) {
		end_wait(search, event);
	}
}

static void search_task(struct search *search, uint32_t task)
{
	struct event end;

	search->task = task;
	if (!search->pattern)
		idle_sites_find(&search->idle_sites, search->trace, task);
	end = task_stream_run(search->trace, task, (struct event_sink){ put_event, search });
	if (search->is_waiting)
		end_wait(search, &end);
	while (search->frames.count)
		leave(search, &end, false);
	idle_sites_free(&search->idle_sites);
}

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return compare_numbers(b->score, a->score) ?: compare_numbers(a->function, b->function);
}

/* Each function's worst call by each measure, the worst first. */
static void rank(const struct wait_sites *sites, struct pattern *pattern, stall_vec *stalls,
		 slow_call_vec *rankings)
{
	struct trace *trace = sites->stacks->trace;
	size_t count = trace->catalog->functions.count;
	struct search search = { trace,
				 pattern,
				 sites,
				 stalls,
				 allocate_array(uint8_t, count),
				 .by_function = allocate_array(struct candidate *, count) };

	vec_each(task, &trace->tasks)
		search_task(&search, *task);
	for (enum measure m = 0; m < MEASURES; m++) {
		table_each(slot, &search.candidates) {
			struct candidate *candidate = slot->value;

			candidate->worst[m].calls = candidate->calls;
			candidate->worst[m].total = candidate->total;
			if (candidate->worst[m].score)
				vec_push(&rankings[m], candidate->worst[m]);
		}
		vec_sort(&rankings[m], compare_calls);
	}
	vec_each(stall, stalls) {
		if (stall->call.is_inferred)
			continue;
		stall->call.calls = candidate_for(&search, stall->call.function)->calls;
		stall->call.total = candidate_for(&search, stall->call.function)->total;
	}
	table_clear(&search.candidates, free);
	vec_free(&search.calls);
	vec_free(&search.frames);
	free(search.ownerships);
	free(search.by_function);
}

static bool names_dropped_function(struct trace *trace, struct pattern *pattern)
{
	struct search search = { trace, pattern };

	if (!dropped_function(trace->catalog, NULL))
		return false;
	for (uint32_t i = 0; i < trace->catalog->functions.count; i++)
		if (matches(&search, i) && dropped_function_time(trace->catalog, i) < trace->stop)
			return true;
	return false;
}

static int fail_uncalled(const struct trace *trace, const struct pattern *pattern)
{
	bool is_narrowed = trace->start || trace->stop != UINT64_MAX ||
			   trace->tasks.count < trace->catalog->tasks.count;
	char *guess = pattern->matched ?
			      text_copy("") :
			      suggest_for_pattern(pattern, trace->catalog, trace->names.demangling);
	int status =
		fail(ENOENT, "%s has no call of '%s'%s%s; `uktrace report` lists the functions",
		     trace->name, pattern->text, is_narrowed ? " in these tasks at this time" : "",
		     guess);

	free(guess);
	return status;
}

int slow_calls_find_call(struct slow_calls *slow_calls, const struct wait_sites *sites,
			 struct pattern *pattern)
{
	struct trace *trace = sites->stacks->trace;
	slow_call_vec rankings[MEASURES] = { 0 };

	rank(sites, pattern, &(stall_vec){ 0 }, rankings);
	slow_calls->calls = rankings[WITH_IDLE];
	slow_calls->calls.count = MIN(slow_calls->calls.count, 1);
	if ((slow_calls->calls.count && !coverage_is_partial(trace->catalog)) ||
	    stalls_add_longest(&slow_calls->calls, sites, pattern))
		return 0;
	if (names_dropped_function(trace, pattern))
		return fail(ENOENT,
			    "%s has no call of '%s', which the overhead budget dropped; "
			    "record with a higher --max-overhead",
			    trace->name, pattern->text);
	return fail_uncalled(trace, pattern);
}

/* Whether explaining the one would mostly repeat the other. */
static bool is_related(const struct slow_call *a, const struct slow_call *b)
{
	if (slow_calls_overlap(a, b))
		return true;
	if (a->stall != STACKS_ROOT && b->stall != STACKS_ROOT)
		return false;
	return a->function == b->function || a->caller == b->function || b->caller == a->function;
}

static bool is_new(const slow_call_vec *chosen, const struct slow_call *call)
{
	vec_each(other, chosen)
		if (is_related(other, call))
			return false;
	return true;
}

/* If the program did nothing but wait, the waits are what there is to explain. */
void slow_calls_find_worst(struct slow_calls *slow_calls, const struct wait_sites *sites,
			   size_t most)
{
	slow_call_vec rankings[MEASURES] = { 0 }, *chosen = &slow_calls->calls;
	slow_call_vec *ranking = &rankings[WITHOUT_IDLE];
	stall_vec stalls = stalls_find(sites);

	rank(sites, NULL, &stalls, rankings);
	if (stack_history_has_stacks(sites->stacks)) {
		stalls_merge(&stalls, ranking);
		vec_sort(ranking, compare_calls);
		while (ranking->count && vec_last(ranking)->score < NOTABLE)
			ranking->count--;
		stalls_put_effect_first(&stalls, sites->stacks->trace, ranking);
	}
	slow_calls->all_idled = (!ranking->count || ranking->items[0].score < NOTABLE) &&
				rankings[WITH_IDLE].count &&
				rankings[WITH_IDLE].items[0].score >= NOTABLE;
	if (slow_calls->all_idled)
		ranking = &rankings[WITH_IDLE];
	vec_each(call, ranking)
		if (!chosen->count ||
		    (chosen->count < most && is_new(chosen, call) &&
		     call->score >= MAX(chosen->items[0].score / LEAST_SHARE, NOTABLE)))
			vec_push(chosen, *call);
	vec_each(call, &rankings[WITH_IDLE])
		if (chosen->count && !slow_calls->longest_idle.score && !call->is_partial &&
		    call->score > chosen->items[0].score && is_new(chosen, call))
			slow_calls->longest_idle = *call;
	for (enum measure m = 0; m < MEASURES; m++)
		vec_free(&rankings[m]);
	vec_free(&stalls);
}
