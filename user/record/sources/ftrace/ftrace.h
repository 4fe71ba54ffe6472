/* ftrace's function_graph for some tasks: in a private instance, or else if nobody is using it. */
#pragma once

#include <sys/types.h>

#include "user/import/ftrace_pages.h"

struct ftrace;

/*
 * The int results are 0 or a negative errno that fail() has described. `buffer` is in bytes for
 * each processor, or 0. Calls may be reported that are deeper than `depth`.
 */
int ftrace_open(uint32_t depth, uint64_t buffer, struct ftrace **ftrace);

/* Adds a task and its descendants. The first call starts the tracer. */
int ftrace_follow(struct ftrace *ftrace, pid_t task);

/* Whether another user's settings, which hold for all instances, may hide calls. */
bool ftrace_is_narrowed(const struct ftrace *ftrace);

/* Appends all events up to a time that has passed, and perhaps some later ones, in any order. */
void ftrace_read(struct ftrace *ftrace, uint64_t until, ftrace_event_vec *events);

/* Puts back what was changed. `ftrace` may be NULL. */
void ftrace_close(struct ftrace *ftrace);
