/* The kernel's tracepoints, as perf events of the traced tasks. Ftrace's state is not touched. */
#pragma once

#include "user/record/tasks/sources.h"

extern const struct source_type kernel_event_source;

/* Visits GROUP:NAME of each, until one visit fails. `root` is that of tracefs. */
int kernel_events_visit(int root, int (*visit)(void *context, const char *event), void *context);
