/* Puts the records of tracepoints into words, by formats that come from a recording. */
#pragma once

#include "user/base/bytes.h"
#include "user/base/table.h"

struct tracepoint_event {
	const char *name; /* GROUP:EVENT */
	char *details; /* NULL if they could not be made */
};

/* Zeroed at first. */
struct tracepoints {
	struct table formats; /* by type */
	byte_vec records; /* each behind its size */
	VEC(struct tracepoint_event) list;
};

void tracepoints_learn(struct tracepoints *events, const char *system, const char *format);

/* Keeps a record whose format has been learnt, and returns its place in the list. */
size_t tracepoints_add(struct tracepoints *events, struct scanner record);

/* Makes the details. Returns whether all could be made. */
bool tracepoints_describe(struct tracepoints *events);
void tracepoints_free(struct tracepoints *events);
