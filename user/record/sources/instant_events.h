/* Makes the side-band events that put an instant event, with a name, among a task's calls. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "user/record/tasks/side_event.h"
#include "user/store/values.h"

/* `length` is that of the details, of which there may be none. */
static inline struct side_event instant_event(struct value_builder *builder, uint32_t task,
					      uint64_t time, const char *name, const char *details,
					      size_t length)
{
	struct side_event side = { { time, .kind = EVENT_INSTANT }, .task = task };

	value_builder_add(builder, &(struct value){ VALUE_STRING, 8, .text = name, strlen(name) });
	if (length)
		value_builder_add(builder,
				  &(struct value){ VALUE_STRING, 8, .text = details, length });
	side.event.values = value_builder_finish(builder);
	event_keep_values(&side.event);
	return side;
}

/* Tasks share a ring, so some of the events may have been others'. */
static inline struct side_event instant_of_loss(struct value_builder *builder, uint32_t task,
						uint64_t time, uint64_t count)
{
	char details[32];
	int length = snprintf(details, sizeof(details), "count=%" PRIu64, count);

	return instant_event(builder, task, time, "LOST events", details, length);
}
