/* Joins the stalls that stacks show with the calls that probes timed. */
#pragma once

#include "user/model/waits/inferred_calls.h"
#include "user/model/waits/slow_call.h"

struct stall {
	struct inferred_call inferred;
	struct slow_call call; /* the same, or a probed call that covers it */
	uint32_t function; /* the inferred one */
};

typedef VEC(struct stall) stall_vec;

stall_vec stalls_find(const struct wait_sites *sites);

/* Takes the probed calls, callees first. One that covers a stall is exact, and stands for it. */
void stalls_offer(stall_vec *stalls, struct trace *trace, const struct slow_call *call);

/* Adds the stalls to a ranking of probed calls, in place of those that say no more. */
void stalls_merge(const stall_vec *stalls, slow_call_vec *ranking);

/* Moves a stall to the front of a ranking if it waited for the worst call. */
void stalls_put_effect_first(const stall_vec *stalls, const struct trace *trace,
			     slow_call_vec *ranking);

/*
 * Adds the longest inferred call of the functions that match. It replaces a probed one only if it
 * is a stall, and far longer. Returns false if there is still none.
 */
bool stalls_add_longest(slow_call_vec *calls, const struct wait_sites *sites,
			struct pattern *pattern);
