/* A call that may be worth explaining. */
#pragma once

#include "user/base/vec.h"

struct slow_call {
	uint32_t task, function;
	uint32_t depth; /* how many calls it lies in */
	uint32_t caller; /* the innermost of the program's own among those, or else `function` */
	uint64_t start, end;
	uint64_t score; /* what it was chosen by; 0 for no call */
	uint64_t calls, total; /* of its function */
	bool is_partial; /* its start or its end is unknown, or outside the range */
	bool is_inferred; /* from stacks; `calls` counts stalls; `depth` and `total` are unknown */
	bool may_be_several; /* it is inferred, and mostly from samples */
	uint64_t timed_calls, longest_timed; /* of such a one: what probes saw of its function */
	uint32_t stall; /* the node of the stall that stacks show in it, or STACKS_ROOT */
};

typedef VEC(struct slow_call) slow_call_vec;

static inline bool slow_calls_overlap(const struct slow_call *a, const struct slow_call *b)
{
	return a->task == b->task && a->start < b->end && b->start < a->end;
}
