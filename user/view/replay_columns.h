/* The columns to the left of replay's graph. */
#pragma once

#include "user/model/addresses.h"
#include "user/model/trace.h"
#include "user/view/columns.h"

/* The row that the cells are made from. */
struct replay_line {
	const struct trace *trace;
	const struct addresses *addresses;
	const struct catalog_task *task;
	const char *task_name;
	const struct event *event; /* for a whole call on one line, its entry */
	uint64_t duration, delta; /* or NO_DURATION */
	bool is_backtrace;
};

extern const struct column replay_columns[];
