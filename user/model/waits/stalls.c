#include "user/model/waits/stalls.h"

#include <sys/param.h>

#define MOST_STALLS 16
#define LEAST_SHARE 10 /* an effect has at least a tenth of its cause's score */

static struct slow_call call_of(const struct wait_sites *sites, const struct inferred_call *call)
{
	uint32_t function = sites->stacks->nodes.items[call->node].function;

	return (struct slow_call){ call->task,
				   function,
				   .caller = function,
				   .start = call->start,
				   .end = call->end,
				   .score = call->end - call->start,
				   .calls = call->similar,
				   .is_partial = call->is_partial,
				   .is_inferred = true,
				   .may_be_several = call->site == STACKS_ROOT,
				   .stall = call->node };
}

stall_vec stalls_find(const struct wait_sites *sites)
{
	inferred_call_vec calls = inferred_calls_find_stalls(sites, MOST_STALLS);
	stall_vec stalls = { 0 };

	vec_each(call, &calls) {
		struct slow_call slow = call_of(sites, call);

		vec_push(&stalls, { *call, slow, slow.function });
	}
	vec_free(&calls);
	return stalls;
}

static bool covers(const struct slow_call *call, const struct inferred_call *stall)
{
	uint64_t from = MAX(call->start, stall->start), to = MIN(call->end, stall->end);

	return call->task == stall->task && from < to &&
	       to - from >= MAX(call->end - call->start, stall->end - stall->start) / 5 * 4;
}

/* The innermost call will do, unless an outer one has the inferred function, or a name at all. */
static bool is_better(struct trace *trace, const struct slow_call *call, const struct stall *stall)
{
	if (call->is_partial && !stall->call.is_partial)
		return false;
	if (!function_is_named(trace, call->function))
		return stall->call.is_inferred && !function_is_named(trace, stall->function);
	return stall->call.is_inferred || !function_is_named(trace, stall->call.function) ||
	       !strcmp(trace_name(trace, call->function), trace_name(trace, stall->function));
}

void stalls_offer(stall_vec *stalls, struct trace *trace, const struct slow_call *call)
{
	vec_each(stall, stalls) {
		if (stall->call.may_be_several && !call->is_partial &&
		    !strcmp(trace_name(trace, call->function),
			    trace_name(trace, stall->function))) {
			stall->call.timed_calls++;
			stall->call.longest_timed =
				MAX(stall->call.longest_timed, call->end - call->start);
		}
		if (!covers(call, &stall->inferred) || !is_better(trace, call, stall))
			continue;
		stall->call = *call;
		stall->call.score = call->end - call->start;
		stall->call.stall = stall->inferred.node;
	}
}

static bool is_told_by_stall(const stall_vec *stalls, const struct slow_call *call)
{
	vec_each(stall, stalls)
		if (slow_calls_overlap(call, &stall->call) &&
		    call->score / 2 < stall->call.end - stall->call.start)
			return true;
	return false;
}

void stalls_merge(const stall_vec *stalls, slow_call_vec *ranking)
{
	size_t kept = 0;

	vec_each(call, ranking)
		if (!is_told_by_stall(stalls, call))
			ranking->items[kept++] = *call;
	ranking->count = kept;
	vec_each(stall, stalls)
		vec_push(ranking, stall->call);
}

/*
 * Nobody has woken a task that still waits for its lock, so any stall meanwhile may be the
 * cause.
 */
static bool waited_for(const struct stall *stall, const struct trace *trace,
		       const struct slow_call *cause)
{
	const struct inferred_call *effect = &stall->inferred;

	if (effect->task == cause->task || effect->start >= cause->end ||
	    cause->start >= effect->end || stall->call.score < cause->score / LEAST_SHARE)
		return false;
	return effect->waker ? effect->waker == trace->catalog->tasks.items[cause->task].id :
			       effect->is_locked_out && effect->is_partial;
}

static const struct stall *stall_of(const stall_vec *stalls, const struct slow_call *call)
{
	vec_each(stall, stalls)
		if (call->stall == stall->call.stall && slow_calls_overlap(call, &stall->call))
			return stall;
	return NULL;
}

void stalls_put_effect_first(const stall_vec *stalls, const struct trace *trace,
			     slow_call_vec *ranking)
{
	const struct stall *worst = ranking->count ? stall_of(stalls, ranking->items) : NULL;

	if (worst && worst->inferred.is_locked_out)
		return;
	for (size_t i = 1; i < ranking->count; i++) {
		struct slow_call call = ranking->items[i];
		const struct stall *stall = stall_of(stalls, &call);

		if (stall && waited_for(stall, trace, ranking->items)) {
			memmove(ranking->items + 1, ranking->items, i * sizeof(call));
			ranking->items[0] = call;
			return;
		}
	}
}

bool stalls_add_longest(slow_call_vec *calls, const struct wait_sites *sites,
			struct pattern *pattern)
{
	struct slow_call timed = calls->count ? calls->items[0] : (struct slow_call){ 0 }, longest;
	struct inferred_call call;

	if (!inferred_calls_find_longest(sites, pattern, calls->count, &call) ||
	    call.end - call.start < 2 * (timed.end - timed.start))
		return calls->count;
	longest = call_of(sites, &call);
	if (longest.may_be_several) {
		longest.timed_calls = timed.calls;
		longest.longest_timed = timed.end - timed.start;
	}
	calls->count = 0;
	vec_push(calls, longest);
	return true;
}
