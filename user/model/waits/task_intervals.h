/* A task's life as the stretches between its events, whatever the filters and the time range. */
#pragma once

#include "user/model/waits/stack_at_time.h"

enum stretch_kind {
	STRETCH_UNBORN, /* before the task's first event */
	STRETCH_RUNNING,
	STRETCH_WAITING,
	STRETCH_GONE, /* after its last; it never ends */
};

struct stretch {
	enum stretch_kind kind;
	uint64_t start, end;
	uint64_t overhead; /* how much of it the probes took */
	struct position position;
	struct wait wait; /* of STRETCH_WAITING */
};

struct stretches;

struct stretches *stretches_begin(const struct trace *trace, uint32_t task, uint64_t time);
void stretches_end(struct stretches *stretches);

/* The one that holds `time`, which must not run backwards. It is valid until the next call. */
const struct stretch *stretches_at(struct stretches *stretches, uint64_t time);

/* The one behind the last that was given, which may have no length. */
const struct stretch *stretches_next(struct stretches *stretches);
