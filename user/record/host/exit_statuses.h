/* How processes ended, as far as an ordinary user can learn that without ptrace. */
#pragma once

#include "user/record/host/child.h"
#include "user/record/tasks/tasks.h"

/* To be zeroed, but for the first member. */
struct endings {
	const struct child *child; /* the program, whose own status is known */
	struct table watched; /* by process */
};

/* Call it while the process lives. Further calls do nothing. */
void endings_watch(struct endings *endings, pid_t process);

/*
 * For a process whose last task has exited: gives its wait status, or ENDING_UNKNOWN, and forgets
 * it. If `may_wait`, returns false instead while it is worth asking again.
 */
bool endings_take(struct endings *endings, pid_t process, bool may_wait, int *status);
void endings_free(struct endings *endings);
