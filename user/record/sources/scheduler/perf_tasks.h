/* What perf records tell any user about their own program: context switches, names and exits. */
#pragma once

#include "user/base/table.h"
#include "user/record/host/perf_rings.h"
#include "user/record/tasks/side_event.h"
#include "user/store/catalog.h"

struct switches {
	struct perf_rings rings; /* none if the system does not allow them */
	uint64_t losses,
		last_loss; /* how many times records were lost, and how many the last time */
	struct table losses_seen; /* by live task: 1 more than `losses` was at its last switch */
};

/* Follows a task, from now or from its exec on, and all that descend from it. */
bool switches_follow(struct switches *switches, pid_t task, bool before_exec, bool with_switches);
void switches_close(struct switches *switches);

/* Appends what has happened since the last call, in order of time. No notice has values. */
void switches_read(struct switches *switches, struct catalog *catalog, notice_vec *notices);
