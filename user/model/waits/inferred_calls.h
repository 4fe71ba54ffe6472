/*
 * Calls that no probe timed, inferred from a task's consecutive stacks that share a frame. Several
 * calls in a row can look like one, so only those that stand out are taken for stalls.
 */
#pragma once

#include "user/model/waits/wait_sites.h"

struct inferred_call {
	uint32_t task, node;
	uint64_t start, end;
	uint64_t cost; /* the time that it was sampled or blocked for */
	uint64_t similar; /* how many stalls have its function and site, itself included */
	uint32_t site; /* the node of its longest wait, if it mostly waited; or STACKS_ROOT */
	uint32_t waker; /* the id of the task that ended its last long wait, or 0 */
	bool is_locked_out; /* it mostly waited for a lock */
	bool is_partial; /* it began before the recording or the time range, or outlasted it */
};

typedef VEC(struct inferred_call) inferred_call_vec;

/* The worst of each kind of stall in the trace's tasks and time range, the worst first. */
inferred_call_vec inferred_calls_find_stalls(const struct wait_sites *sites, size_t most);

/* The longest call, or stall, of the functions that match. Returns false if there is none. */
bool inferred_calls_find_longest(const struct wait_sites *sites, struct pattern *pattern,
				 bool only_stalls, struct inferred_call *call);
