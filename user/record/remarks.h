/* The notices that put a named event among a task's calls. */
#pragma once

#include "user/record/notice.h"
#include "user/store/values.h"

/* The name of the remark that stands where events are missing. */
#define LOST_EVENTS "LOST events"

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
	struct task_notice notice = { { time, .kind = EVENT_REMARK }, .task = task };

	remark_add_text(builder, name, strlen(name));
	if (length)
		remark_add_text(builder, details, length);
	notice.event.values = value_builder_finish(builder);
	event_keep_values(&notice.event);
	return notice;
}
