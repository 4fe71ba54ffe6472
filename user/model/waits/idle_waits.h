/*
 * Tells waiting for work from being held up. No system call says which it is, so a place counts as
 * idle if the task keeps coming back to it and spends much of its life there.
 */
#pragma once

#include "user/base/table.h"
#include "user/model/waits/stack_at_time.h"

/* Of one task. */
struct idling {
	struct trace *trace;
	struct table sites;
	uint64_t life; /* from its first frame to its last */
	bool is_main_thread;
};

/* Reads the task once. */
void idling_learn(struct idling *idling, struct trace *trace, uint32_t task);
void idling_free(struct idling *idling);

bool idling_covers(const struct idling *idling, const struct wait *wait,
		   const struct open_call *calls, size_t depth);
