/* Finds the calls that --snapshot-on asks for among a recording's events. */
#pragma once

#include "user/base/table.h"
#include "user/model/lookup/details.h"
#include "user/spec/storage_spec.h"
#include "user/store/catalog.h"
#include "user/store/event.h"
#include "user/symbols/demangle.h"

struct slow_calls {
	struct storage_spec *spec;
	const struct catalog *catalog;
	enum demangling demangling;
	VEC(uint64_t) limits; /* by function, and 1 more than the time; 0 until it is first seen */
	struct table stacks; /* by task: the entry times of its open calls that have a limit */
	struct details *details;
};

/* The slow path of slow_calls_take(). */
uint64_t slow_calls_examine(struct slow_calls *calls, uint32_t task, const struct event *event);

/* If the event ends a call that took too long, returns the time of its entry; else 0. */
static inline uint64_t slow_calls_take(struct slow_calls *calls, uint32_t task,
				       const struct event *event)
{
	if (event_is_frame(event) && event->function < calls->limits.count &&
	    calls->limits.items[event->function] == NEVER_SLOW)
		return 0;
	return slow_calls_examine(calls, task, event);
}

/* For a function whose event has been taken. */
static inline bool slow_calls_has_limit(const struct slow_calls *calls, uint32_t function)
{
	return calls->limits.items[function] != NEVER_SLOW;
}

/* Whether a task is in a call that has a limit. */
bool slow_calls_is_open(const struct slow_calls *calls, uint32_t task);

/* Says what was slow, in a text that is the caller's to free. */
char *slow_calls_describe(const struct slow_calls *calls, uint32_t task, const struct event *exit,
			  uint64_t entry_time);

void slow_calls_warn_of_unseen(const struct slow_calls *calls);
void slow_calls_free(struct slow_calls *calls);
