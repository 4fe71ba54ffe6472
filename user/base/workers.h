/* Threads that run jobs for one other thread, which helps while it waits for them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The first member of whatever the job works on. */
struct job {
	void (*run)(struct job *job);
	struct job *next;
	enum {
		JOB_DONE,
		JOB_QUEUED,
		JOB_RUNNING,
	} state;
};

struct workers;

/* How many jobs are worth running at once, counting the caller's own. */
size_t workers_most(void);

/* The threads start as jobs need them. If none can, workers_finish() does all the work. */
struct workers *workers_create(void);

/* All jobs must have been finished or cancelled. NULL is allowed. */
void workers_free(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* Returns once the job has been run. */
void workers_finish(struct workers *workers, struct job *job);

/* Returns once the job has been run, or never will be. */
void workers_cancel(struct workers *workers, struct job *job);
