/* Tells which stack a task is on: its own, a fiber's, or the one for signal handlers. */
#pragma once

#include "user/record/frames/address_space.h"
#include "user/record/frames/track.h"

/* Whether the task is surely on the stack that it was last seen on. */
bool stacks_unchanged(const struct track *track, const struct stack_observation *observation);

/* Ends the frames on the signal stack, unless the observation is on that stack too. */
void stacks_leave_signal_stack(struct track *track, const struct stack_observation *observation);

/* Makes the observation's stack the one in use, suspending and resuming frames to suit. */
void stacks_follow(struct track *track, const struct stack_observation *observation);

/* Call this after each observation. Notes the stack pointer, and frees a finished fiber. */
void stacks_settle(struct track *track, uint64_t sp);

/* Closes the frames of the fiber in use, if any, and forgets it. */
void stacks_drop_fiber(struct track *track, enum exit_manner manner);

/*
 * After records were lost: closes the frames whose `cfa` is at most `limit`, as not observed. If
 * the process has fibers, the thread may have run any of them and be on any stack now. This then
 * closes all its frames, and forgets the suspended fibers.
 */
void stacks_lose(struct track *track, uint64_t limit);

/* Gives a new process the frames of the thread that forked it, and all its process's fibers. */
void stacks_inherit(struct track *child, const struct track *parent);

void stacks_free_fibers(struct address_space *space);
