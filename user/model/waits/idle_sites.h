/*
 * Tells idle waits, for work, from stalls. No system call says which it is, so a call site counts
 * as idle if the task keeps coming back to it and spends much of its life there.
 */
#pragma once

#include "user/base/table.h"
#include "user/model/waits/stack_at_time.h"

/* Of one task. */
struct idle_sites {
	struct trace *trace;
	struct table sites;
	uint64_t life; /* from its first frame to its last */
	bool is_main_thread;
};

/* Reads the task once. */
void idle_sites_find(struct idle_sites *idle_sites, struct trace *trace, uint32_t task);
void idle_sites_free(struct idle_sites *idle_sites);

bool idle_sites_contain(const struct idle_sites *idle_sites, const struct wait *wait,
			const struct open_call *calls, size_t depth);
