/* Finds the calls that are worth explaining, among the trace's tasks and in its time range. */
#pragma once

#include "user/model/waits/wait_coverage.h"

struct slow_call {
	uint32_t task, function;
	uint32_t depth; /* how many calls it lies in */
	uint32_t caller; /* the innermost of the program's own among those, or else `function` */
	uint64_t start, end;
	uint64_t score; /* what it was chosen by; 0 for no call */
	uint64_t calls, total; /* of its function */
	bool is_partial; /* its start or its end is unknown, or outside the range */
};

typedef VEC(struct slow_call) slow_call_vec;

struct slow_calls {
	slow_call_vec calls; /* the worst first */
	bool all_idled; /* calls lost notable time only by idling, so these are the longest waits */
	struct slow_call longest_idle; /* the longest that was passed over as waiting for work */
};

/* The slowest call of the functions that match. Fails if there is none. */
int slow_calls_find_call(struct slow_calls *slow_calls, struct trace *trace,
			 struct pattern *pattern);

/*
 * The calls that lost most time to work, locks, devices and queues. A call that only wraps another,
 * or that is a task's main loop, counts only by the time in its own code.
 */
void slow_calls_find_worst(struct slow_calls *slow_calls, struct trace *trace, size_t most);
