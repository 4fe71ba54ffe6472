/* The lines of the backtrace action, which go above their call's. */
#pragma once

#include "user/view/text/replay_lines.h"

/* The recorded stack, from the backtrace event that follows `entry`. */
void backtraces_put_stored(struct line_printer *printer, const struct line_place *place,
			   const struct event *entry, const struct event *instant);

/* For a recording that has none: the task's first `count` open frames. */
void backtraces_put_traced(struct line_printer *printer, const struct line_place *place,
			   const struct event *entry, size_t count);
