/*
 * Traces processes that are already running, and never stops them. Probes go in first. Then each
 * task's events begin with a snapshot of its stack; so do those of a new process or program.
 */
#pragma once

#include "user/record/engines/bpf/budget.h"
#include "user/record/host/target.h"
#include "user/record/sources/scheduler/activities.h"

struct adoption {
	const struct target *target; /* NULL if the program was launched */
	struct binary *program; /* NULL for a cgroup */
	struct prober *prober;
	struct activities *activities;
	struct budget *budget;
	bool must_search; /* for tasks that are not known yet */
	bool has_told_of_denial;
	uint64_t found; /* how many tasks */
	uint64_t last_round; /* of snapshots */
};

/* Finds the target's tasks. It drains the ring. */
int adoption_begin(struct adoption *adoption);

/* Takes away the probes that belong to no process, and notes how long the last waits have got. */
void adoption_end(struct adoption *adoption);

/* Handles a record if it is one for adoption, and returns whether it was. */
bool adoption_take(struct adoption *adoption, const struct record *record);

/* Does what is due. Returns how long it can then wait at most. It may drain the ring. */
uint64_t adoption_run(struct adoption *adoption);
