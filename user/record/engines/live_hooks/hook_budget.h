/*
 * The overhead budget, for hooks. It counts what each function's records cost. When that is too
 * much, the functions with the shortest calls are given up, since theirs say the least for it.
 */
#pragma once

#include "user/record/engines/mcount/decoder.h"

struct hook_budget {
	struct decoder *decoder;
	double share; /* of the time; 0 for no limit */
	double record_cost; /* in nanoseconds */
	VEC(struct function_use) uses; /* by number in the catalog, since the window began */
	double window_cost, slack;
	uint64_t start, window_start, time;
	uint64_t lost; /* records, as of the last review */
	uint32_t last_task; /* that wrote records */
	size_t dropped;
	bool spares_named; /* what options name was too hot by itself */
};

struct function_use {
	uint64_t calls;
	double cost, time; /* the latter without what hooks took */
};

void hook_budget_init(struct hook_budget *budget, struct decoder *decoder);
void hook_budget_free(struct hook_budget *budget);

/* For records that a task has written. */
void hook_budget_count(void *budget, struct task *task, const struct hook_record *record,
		       const struct hook_record *end);

/* Appends the numbers of the functions that should go, with their calls a second. */
struct shed_function {
	uint32_t number;
	uint64_t rate;
};

typedef VEC(struct shed_function) shed_vec;

void hook_budget_review(struct hook_budget *budget, shed_vec *shed);

/* Call this when the patches have changed. */
void hook_budget_restart(struct hook_budget *budget);

/* Says on stderr what was given up. */
void hook_budget_report(const struct hook_budget *budget);
