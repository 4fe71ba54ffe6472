/*
 * Tells, by their stacks and across all tasks, the places where tasks wait for work from those
 * where a request is stuck. A loop waits for work in one place; its other waits are stalls.
 */
#pragma once

#include "user/model/waits/stack_history.h"

/* The sleeps with one stack. */
struct wait_site {
	uint32_t node;
	uint64_t visits; /* its sleeps, and samples inside its poll: a busy loop never sleeps */
	uint64_t client_visits; /* the sleeps for what a client would send next */
	uint64_t time;
	index_vec tasks;
	const struct observation *longest; /* NULL if it has only samples */
	uint32_t longest_task;
	bool is_lock, is_idle;
	bool takes_clients;
};

struct wait_sites {
	const struct stack_history *stacks;
	VEC(struct wait_site) sites;
	uint32_t *numbers; /* by node: its site's index plus 1, or 0 */
	bool *loop_nodes; /* by node: it leads to an idle site */
	bool *loop_functions; /* by a name's first function: likewise, or a task starts in it */
};

void wait_sites_find(struct wait_sites *sites, const struct stack_history *stacks);
void wait_sites_free(struct wait_sites *sites);

/* The site that an observation is a visit of, or NULL. */
const struct wait_site *wait_sites_get(const struct wait_sites *sites,
				       const struct observation *observation);

/* Whether a task starts in a function of this name, or waited for work inside one. */
bool wait_sites_has_loop(const struct wait_sites *sites, uint32_t function);
