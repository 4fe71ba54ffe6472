/* Opens a recording as a trace, and checks the query against it. */
#pragma once

#include "user/model/trace.h"

/*
 * Fails if the file is no recording, or if a -F pattern or a task's id matches nothing in it. The
 * descriptor, the name and the filter stay the caller's, and must outlast the trace.
 */
int trace_open(int fd, const char *name, const struct trace_query *query, struct trace **trace);

/* Likewise for the recording's samples, each of which becomes a nest of calls. */
int trace_open_samples(int fd, const char *name, const struct trace_query *query,
		       struct trace **trace);
