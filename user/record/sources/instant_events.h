/* The notices that put a named event among a task's calls. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "user/record/tasks/side_event.h"
#include "user/store/values.h"

static inline void remark_add_text(struct value_builder *builder, const char *text, size_t length)
{
	value_builder_add(builder,
			  &(struct value){ VALUE_STRING, 8, .text = text, .length = length });
}

/* `length` is that of the details, of which there may be none. */
static inline struct task_notice remark_notice(struct value_builder *builder, uint32_t task,
					       uint64_t time, const char *name, const char *details,
					       size_t length)
{
	struct task_notice notice = { { time, .kind = EVENT_INSTANT }, .task = task };

	remark_add_text(builder, name, strlen(name));
	if (length)
		remark_add_text(builder, details, length);
	notice.event.values = value_builder_finish(builder);
	event_keep_values(&notice.event);
	return notice;
}

/* Tasks share a ring, so some of the events may have been others'. */
static inline struct task_notice remark_of_loss(struct value_builder *builder, uint32_t task,
						uint64_t time, uint64_t count)
{
	char details[32];
	int length = snprintf(details, sizeof(details), "count=%" PRIu64, count);

	return remark_notice(builder, task, time, "LOST events", details, length);
}
