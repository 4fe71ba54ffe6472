/* What perf records tell any user about their own program: context switches, names and exits. */
#pragma once

#include "user/record/notice.h"
#include "user/record/sources/perf_rings.h"
#include "user/store/catalog.h"

struct switches {
	struct perf_rings rings; /* none if the system does not allow them */
};

/* Follows a task, from now or from its exec on, and all that descend from it. */
bool switches_follow(struct switches *switches, pid_t task, bool before_exec, bool with_switches);
void switches_close(struct switches *switches);

/* Appends what has happened since the last call, in order of time. No notice has values. */
void switches_read(struct switches *switches, struct catalog *catalog, notice_vec *notices);
