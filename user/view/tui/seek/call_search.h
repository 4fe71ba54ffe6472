/* Finds single calls and waits in a trace. */
#pragma once

#include "user/view/tui/seek/walk.h"

struct call_summary {
	uint64_t count; /* without any, the rest means nothing */
	struct call_id first, slowest;
	uint64_t longest; /* the duration of the slowest */
	bool is_lower_bound; /* its end was not seen */
};

/* Reads the whole trace for the calls of all functions with this one's name. */
struct call_summary calls_summarize(struct trace *trace, uint32_t function);

enum relation {
	RELATION_NEXT,
	RELATION_PREVIOUS,
	RELATION_LONGEST,
	RELATION_LONGEST_WAIT, /* at any depth, and even if the filters hide it */
};

/*
 * Finds one of the calls that `caller` made: the one after or before `own`, or the longest. For the
 * outermost calls of a task, the caller's function is UINT32_MAX.
 */
bool calls_find_callee(struct trace *trace, struct call_id caller, struct call_id own,
		       enum relation relation, struct call_id *found);

/* The whole wait that a task was in just after `time`. */
bool calls_find_wait(const struct trace *trace, uint32_t task, uint64_t time, struct wait *wait);
