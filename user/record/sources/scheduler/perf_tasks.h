/* What perf records tell any user about their own program: its tasks, and switches or mappings. */
#pragma once

#include "user/record/host/perf_rings.h"
#include "user/record/tasks/side_event.h"

/* To be zeroed, but for the first three members. */
struct perf_tasks {
	struct catalog *catalog;
	bool with_switches, with_mappings;
	struct perf_rings rings; /* none if the system does not allow them */
	side_queue queue;
	uint64_t losses, last_loss; /* how often records were lost, and how many the last time */
	struct table losses_seen; /* by live task: 1 more than `losses` was at its last switch */
};

/* Follows a task, from now or from its exec on, and all that descend from it. */
bool perf_tasks_follow(struct perf_tasks *perf, pid_t task, bool before_exec);
void perf_tasks_close(struct perf_tasks *perf);
void perf_tasks_read(struct perf_tasks *perf);

/* Takes the next event that has been read, unless it is later than `until`. The caller frees it. */
bool perf_tasks_take(struct perf_tasks *perf, uint64_t until, struct side_event *side);
