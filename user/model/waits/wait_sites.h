/*
 * Tells, by their stacks and across all tasks, the places where tasks wait for work from those
 * where a request is stuck. A loop waits for work in one place; its other waits are stalls.
 */
#pragma once

#include "user/model/waits/wait_site.h"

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
