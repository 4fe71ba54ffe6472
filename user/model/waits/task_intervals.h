/* A task's life as the intervals between its events, whatever the filters and the time range. */
#pragma once

#include "user/model/waits/stack_at_time.h"

enum interval_kind {
	INTERVAL_BEFORE_START, /* before the task's first event */
	INTERVAL_RUNNING,
	INTERVAL_WAITING,
	INTERVAL_AFTER_END, /* after its last; it never ends */
};

struct interval {
	enum interval_kind kind;
	uint64_t start, end;
	uint64_t overhead; /* how much of it the probes took */
	struct position position;
	struct wait wait; /* of INTERVAL_WAITING */
};

struct intervals;

struct intervals *intervals_begin(const struct trace *trace, uint32_t task, uint64_t time);
void intervals_end(struct intervals *intervals);

/* The interval that holds `time`, which must not run backwards. Valid until the next call. */
const struct interval *intervals_at(struct intervals *intervals, uint64_t time);

/* The interval after the last that was returned. It may be empty. */
const struct interval *intervals_next(struct intervals *intervals);
