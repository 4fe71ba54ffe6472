/*
 * Keeps the runtime's memory from counting against the program's limits. RLIMIT_AS is raised by as
 * much, which the program is not shown, and mlockall() passes over it.
 */
#pragma once

#include "mcount-compat/runtime.h"

/* By how much the runtime has raised the soft and the hard RLIMIT_AS. */
struct margins {
	uint64_t soft, hard;
};

/* Returns false if the shared memory would take too much from the program. */
bool limits_start(struct margins inherited, uint64_t shared_size);

/* Makes room for what the runtime has mapped, and for `more`. */
void limits_update(uint64_t more);
struct margins limits_margins(void);

/* The last two are the places of those arguments, or -1 if the call has none. */
void limits_prlimit(const struct system_call *call, int new, int old);
void limits_mlockall(const struct system_call *call);
