/*
 * Keeps what waits cost within an allowance. It gives up their kernel stacks first, and then raises
 * the least wait: the kernel only adds up shorter ones. Both come back when the load falls. A wait
 * of 100 ms is always recorded.
 */
#pragma once

#include "user/record/host/bpf/bpf_session.h"
#include "user/record/tasks/tasks.h"

/* Since the window began. Costs are in nanoseconds. */
struct wait_costs {
	uint64_t whole, samples, thinned; /* how many waits; samples are among the whole ones */
	uint64_t records, kernel_stacks, user_stacks; /* what the whole ones cost */
	uint64_t totals; /* what the thinned ones cost */
};

struct wait_thinning {
	struct tasks *tasks;
	volatile struct shared_state *shared;
	uint64_t hit_cost; /* of an emulated probe, by which the other costs are estimated */
	uint64_t time, window_start, last_change, calm_since, last_sweep;
	struct wait_costs window;
	uint64_t unpaid; /* what whole waits have cost since the last review */
	double debt; /* how far they have exceeded their allowance */
	uint64_t rate; /* what all waits cost in a second, in the last window */
	uint64_t user_stack_cost; /* of the last one */
	unsigned level, highest_level;
	bool has_dropped_stacks, owes_sweep;
};

void wait_thinning_init(struct wait_thinning *thinning, struct tasks *tasks,
			volatile struct shared_state *shared, uint64_t hit_cost, uint64_t now);

static inline bool record_is_of_wait(const struct record *record)
{
	return record->kind >= RECORD_LEAVING && record->kind < RECORD_KERNEL_ENTRY;
}

/* For such a record. Returns what it has cost the program, with the waits that it adds up. */
uint64_t wait_thinning_count(struct wait_thinning *thinning, const struct record *record,
			     size_t size);
void wait_thinning_count_user_stack(struct wait_thinning *thinning, uint64_t cost);

/*
 * Call it after each batch of records, with how many nanoseconds a second waits may cost. They get
 * a thousandth of a processor at least, so that a service with little to do keeps all its waits.
 */
void wait_thinning_review(struct wait_thinning *thinning, uint64_t now, uint64_t allowance);

/*
 * While waits are thinned, one is reported only when it ends, or when bpf_session_sweep_wait()
 * finds it. If it is time for that, this gives the length to ask for; otherwise 0.
 */
uint64_t wait_thinning_next_sweep(struct wait_thinning *thinning, uint64_t now);
