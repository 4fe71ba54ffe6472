/* How processes ended, as far as an ordinary user can learn that without ptrace. */
#pragma once

#include "user/base/table.h"
#include "user/record/host/child.h"

/* In place of a wait status. */
#define ENDING_UNKNOWN (-1)

/* To be zeroed, but for the first member. */
struct exit_statuses {
	const struct child *child; /* the program, whose own status is known */
	struct table watched; /* by process */
};

/* Call it while the process lives. Further calls do nothing. */
void exit_statuses_watch(struct exit_statuses *statuses, pid_t process);

/*
 * For a process whose last task has exited: gives its wait status, or ENDING_UNKNOWN, and forgets
 * it. If `may_wait`, returns false instead while it is worth asking again.
 */
bool exit_statuses_take(struct exit_statuses *statuses, pid_t process, bool may_wait, int *status);
void exit_statuses_free(struct exit_statuses *statuses);
