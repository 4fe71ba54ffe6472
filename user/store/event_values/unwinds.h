/* Instant events of TOPIC_UNWIND. One of this name precedes a frame's exit; others are throws. */
#pragma once

#include "user/store/values.h"

#define UNWOUND "unwound"

/* Each fact of this name says where such events are missing, and why. */
#define UNMARKED_FACT "not marked"

/* A throw concerns the callers too, so it is kept when the call around it is filtered out. */
static inline bool event_is_throw(const struct event *event)
{
	struct scanner values;
	struct value name;

	if (event->kind != EVENT_TOPIC_INSTANT || event->topic != TOPIC_UNWIND)
		return false;
	values = values_begin(event->values);
	return values_next(&values, &name) &&
	       (name.length != strlen(UNWOUND) || strncmp(name.text, UNWOUND, name.length) != 0);
}
