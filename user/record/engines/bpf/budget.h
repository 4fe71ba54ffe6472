/*
 * Keeps the cost of tracing within a share of one processor's time, and so of any one thread's.
 * With an outline and no options, it is that share of the time for which the service runs. What is
 * hit most often goes first.
 */
#pragma once

#include "user/record/engines/bpf/windows.h"
#include "user/record/sources/scheduler/wait_thinning.h"

/* What one kind of kernel event has cost in the window. */
struct event_cost {
	uint64_t count, cost;
};

/* The samples since the last estimate of how much the service runs. */
struct sampling {
	uint64_t start, running, cost;
	uint64_t period; /* that the budget asks for; 0 at first */
	double load; /* processors; 0 until it is known */
	double share; /* of one processor's time, that samples take */
};

struct budget {
	struct probe_shedding shedding;
	double share; /* 0 if there is no budget */
	uint64_t time; /* of the last review */
	uint64_t due; /* the cost since then of the probes that are still in force */
	int64_t slack; /* how far that may still exceed the share */
	int64_t credit; /* the same for trying out probes; it paces the attaching */

	/* The window of measurement restarts whenever the slack is at its maximum. */
	uint64_t window_start, window_cost;
	index_vec probes; /* that were hit in it */
	struct event_cost kernel_frames;
	uint32_t last_task;
	uint32_t reading_cost; /* of the values that have come since the last hit */

	struct wait_thinning waits;
	struct sampling sampling;
	struct windows windows;

	bool has_only_entries; /* so far; each is charged for its function's exit probes too */
	uint64_t last_hit, last_change;
};

void budget_init(struct budget *budget, struct prober *prober, uint64_t now);
void budget_free(struct budget *budget);

/* The task is NULL if it is not known. */
void budget_count_hit(struct budget *budget, struct task *task, uint32_t probe, uint64_t sp);
void budget_count_activity(struct budget *budget, const struct record *record, size_t size);
void budget_count_reading(struct budget *budget, size_t size);
void budget_count_stack(struct budget *budget, const struct user_stack_record *record);

/* Sheds probes and kernel events if the budget is exceeded. Call it after each batch of records. */
void budget_review(struct budget *budget, uint64_t now);

/* The part of that which thins out waits and samples, and touches no probe. */
void budget_review_events(struct budget *budget, uint64_t now);

/* Whether more probes may be tried now. */
bool budget_has_room(const struct budget *budget);

/* These drain the ring. The second opens the next window of named functions, if that is due. */
void budget_open_windows(struct budget *budget, const probed_function_vec *functions);
void budget_resume_named(struct budget *budget);

/*
 * For a running process: attaches a little more of the plans if the budget allows that now. Returns
 * whether all of them are in, and have had a moment to prove too hot.
 */
bool budget_admit(struct budget *budget);

/* Says on stderr what was dropped. */
void budget_report(const struct budget *budget);
