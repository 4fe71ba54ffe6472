/* All traced tasks. Takes the ring's records, and makes each task's events of them. */
#pragma once

#include "user/record/calibration.h"
#include "user/record/task.h"

struct tasks {
	struct binaries *binaries;
	struct kernel *kernel;
	struct filter *filter;
	struct writer *writer;
	struct probe_costs costs;

	struct table by_id;
	struct table families; /* by process id */
	struct task *recent;
	bool started; /* the program has got through its exec */
	uint64_t hits, stepped_hits, lost, gaps;
	uint64_t calls; /* that have passed the filters */
};

struct task *tasks_find(struct tasks *tasks, uint32_t id);

/* RECORD_FORK, RECORD_EXEC, RECORD_EXIT or RECORD_RENAME. */
void tasks_change(struct tasks *tasks, const struct task_record *record);

/* Marks that calls may be missing from a task, for the reason given. */
void tasks_mark_gap(struct tasks *tasks, struct task *task, const char *reason);

/* Lets out the events that are being held back, so that a killed recorder leaves them behind. */
void tasks_flush(struct tasks *tasks, uint64_t now);

/* Ends the tasks that are left, with their frames open, and detaches from their processes. */
void tasks_free(struct tasks *tasks);
