/* Events from outside the recording: a text file with a timestamp and a message on each line. */
#pragma once

#include "user/base/vec.h"

struct outside_event {
	uint64_t time;
	size_t order; /* in which it was read */
	char *message; /* printable */
};

typedef VEC(struct outside_event) outside_events;

/* Adds a file's events, and keeps all in the order of time. Blank lines and # comments may occur.
 */
int outside_events_read(outside_events *events, const char *path);
void outside_events_free(outside_events *events);
