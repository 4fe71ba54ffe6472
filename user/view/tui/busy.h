/*
 * Work that reads much of the trace. Meanwhile the status line shows how far it has got, and the
 * user can cancel it. No figure is shown until it is complete.
 */
#pragma once

#include "user/model/trace.h"

struct browser;

struct busy {
	struct browser *browser;
	const char *action; /* NULL while there is no work */
	uint64_t done, total; /* bytes; the total is 0 if it is unknown */
	uint64_t next_look;
	bool is_cancelled;
	uint64_t stop; /* the trace's own */
	struct trace_counts counts; /* likewise */
	VEC(int) typed; /* keys that wait for its end */
	size_t taken;
};

enum extent {
	EXTENT_PART,
	EXTENT_WHOLE, /* every task once */
};

void busy_init(struct busy *busy, struct browser *browser);
void busy_free(struct busy *busy);

/* `action` is like "searching". A cancelled reading soon comes to an end, with useless results. */
void busy_begin(struct busy *busy, const char *action, enum extent extent);

/* Returns false if the work was cancelled, and says so. */
bool busy_end(struct busy *busy);

/* The first of the keys that were typed meanwhile, or NO_KEY. */
int busy_take_typed(struct busy *busy);
