/* Finds the calls that are worth explaining, among the trace's tasks and in its time range. */
#pragma once

#include "user/model/waits/slow_call.h"
#include "user/model/waits/wait_coverage.h"
#include "user/model/waits/wait_sites.h"

struct slow_calls {
	slow_call_vec calls; /* the worst first */
	bool all_idled; /* calls lost notable time only by idling, so these are the longest waits */
	struct slow_call longest_idle; /* the longest that was passed over as waiting for work */
};

/* The slowest call of the functions that match. Fails if there is none. */
int slow_calls_find_call(struct slow_calls *slow_calls, const struct wait_sites *sites,
			 struct pattern *pattern);

/*
 * The calls that lost most time to work, locks, devices and queues. A call that only wraps another,
 * or that is a task's main loop, counts only by the time in its own code. If the recording has
 * stacks, such loops are left to those, and a call that waited for another comes before that.
 */
void slow_calls_find_worst(struct slow_calls *slow_calls, const struct wait_sites *sites,
			   size_t most);
