/* For a span of time: which traced task ran on each CPU, and who woke each lock's waiters. */
#pragma once

#include "user/model/waits/stack_at_time.h"

/* A task's run on a CPU, or with `start` equal to `end`, a wake-up that it made on a lock. */
struct resource_use {
	uint64_t resource;
	uint64_t start, end;
	uint32_t task;
};

typedef VEC(struct resource_use) use_vec;

/* Sleeps from `start` on that signals or timeouts ended; `wait` is the last, which ended them. */
struct restart {
	uint32_t task;
	uint64_t start;
	struct wait wait;
};

typedef VEC(struct restart) restart_vec;

struct contention {
	restart_vec restarts; /* by task, and then by time */
	use_vec runs, wakeups; /* by resource, and then by time */
};

/* Fills an empty one. Returns false if the span has more than `most` waits. */
bool contention_gather(struct contention *contention, struct trace *trace,
		       struct stack_at_time *stack_at_time, uint64_t from, uint64_t to,
		       size_t most);
void contention_free(struct contention *contention);

/* The wait itself, or if it was resumed, the last part of it. */
const struct wait *contention_outcome(const struct contention *contention, uint32_t task,
				      const struct wait *wait);

/* What a wait is for, the same in all tasks: a futex, or one end of a file. 0 if it is unknown. */
uint64_t wait_resource(const struct wait *wait);

/* The first use of a resource that ends after `time`, and the next one of it; or NULL. */
const struct resource_use *uses_first(const use_vec *uses, uint64_t resource, uint64_t time);
const struct resource_use *uses_next(const use_vec *uses, const struct resource_use *use);
