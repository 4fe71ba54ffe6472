/* Callbacks that see a recording while it is made. They run in the recorder's thread. */
#pragma once

#include "user/store/catalog.h"
#include "user/store/event.h"

struct observer {
	void *context;

	/* Before the program runs. The catalog goes on growing. A failure ends the recording. */
	int (*begin)(void *context, const struct catalog *catalog);

	/* Or NULL. An event that has passed the filters. Only each task's own are in order. */
	void (*put)(void *context, uint32_t task, const struct event *event);

	/*
	 * Or NULL. Called at least twenty times a second. What happened before `settled` has been
	 * put, unless a filter holds it back. Returns false to end the recording.
	 */
	bool (*tick)(void *context, uint64_t settled);

	/* After the last event, while the catalog still exists. */
	void (*end)(void *context);
};

typedef VEC(struct observer) observer_vec;

/* How an observer tells the recorder that it has changed the filters. */
struct filter_change {
	char *description; /* NULL once the recorder has followed it */
	uint32_t turn; /* ACTION_TRACE_ON, ACTION_TRACE_OFF or 0 */
};
