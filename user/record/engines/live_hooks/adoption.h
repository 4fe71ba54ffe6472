/* Begins the tasks of a process that has just been patched, with the calls and waits that are open.
 */
#pragma once

#include "user/record/engines/mcount/mcount_engine.h"
#include "user/record/injection/injection.h"

/* Call this before the patches go in: has the kernel report the process's tasks from now on. */
int adoption_follow(struct mcount *mcount, pid_t process);

void adoption_take_threads(struct mcount *mcount, const struct injection *injection);

/* Ends the waits that are going on, at the end of the trace. */
void adoption_end_waits(struct mcount *mcount, uint64_t time);
