/* The events of --extern: a text file with a timestamp and a message on each line. */
#pragma once

#include "user/base/vec.h"

struct external_event {
	uint64_t time;
	size_t order; /* in which it was read */
	char *message; /* printable */
};

typedef VEC(struct external_event) external_events;

/* Adds a file's events and sorts all by time. Skips blank lines and # comments. */
int external_events_read(external_events *events, const char *path);
void external_events_free(external_events *events);
