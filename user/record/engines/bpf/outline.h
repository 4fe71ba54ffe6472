/*
 * Chooses the few functions of a busy program that get probes: those that samples show to hold its
 * time, from the outermost down, for as far as they fit the budget. It follows the load.
 */
#pragma once

#include "user/plan/uprobe/outline_plan.h"
#include "user/record/engines/bpf/budget.h"
#include "user/record/sources/samples/stack_namer.h"

struct outline {
	struct budget *budget;
	VEC(struct outlined *) programs;
	uint64_t last_choice, last_aging;
	uint64_t forks; /* as the prober had counted them at the last choice */
};

/* Counts the stack that the namer has just walked in a process. */
void outline_count(struct outline *outline, const struct process *process,
		   const struct stack_namer *namer);

/* These drain the ring. The first puts in what the options name, in programs that are new. */
void outline_pin(struct outline *outline);
void outline_run(struct outline *outline);
void outline_free(struct outline *outline);
