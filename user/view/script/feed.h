/* Turns the events of a recording, finished or not, into calls of a script. */
#pragma once

#include "user/model/lookup/details.h"
#include "user/store/event.h"
#include "user/symbols/demangle.h"
#include "user/view/script/script.h"

struct feed_style {
	enum demangling demangling;
	bool net, hides_values;
	bool all_events; /* also those outside of functions */
};

struct feed;

/* The catalog may grow between events. */
struct feed *feed_create(struct script *script, const struct catalog *catalog,
			 struct feed_style style);
void feed_free(struct feed *feed);

/* A wait may come as two switches, as the recorder has it, or as a frame, as a reader has it. */
void feed_put(struct feed *feed, uint32_t task, const struct event *event);
