/*
 * The values of an instant event of TOPIC_BACKTRACE: the name, the details, the number of the first
 * frame, and then three values for each frame, innermost first.
 */
#pragma once

#include "user/store/values.h"

enum backtrace_end {
	BACKTRACE_WHOLE,
	BACKTRACE_LIMITED, /* by the action's maximum */
	BACKTRACE_BROKEN, /* the walk could go no further */
};

/* Its texts may be NULL. */
struct backtrace_frame {
	const char *function, *module, *file;
	uint64_t offset; /* in the function, or else in the module, or else absolute */
	uint32_t line;
};

void backtrace_begin(struct value_builder *builder, uint32_t first, enum backtrace_end end);
void backtrace_add_frame(struct value_builder *builder, const struct backtrace_frame *frame);

struct backtrace_reader {
	struct scanner values;
	uint64_t number; /* of the next frame */
	enum backtrace_end end;
	char *texts[3];
};

struct backtrace_reader backtrace_read(const uint8_t *values);

/* The frame lasts until the next call. The reader holds no memory once this returns false. */
bool backtrace_next(struct backtrace_reader *reader, struct backtrace_frame *frame);

/* As `function+offset (module) file:line`, or what is known of that. The caller frees it. */
char *backtrace_frame_text(const struct backtrace_frame *frame);
