/* One call's reasons in plain words, cut down to a number of lines. */
#pragma once

#include "user/model/waits/critical_path.h"
#include "user/view/output/screen_lines.h"

struct explanation {
	struct trace *trace;
	struct stack_at_time *stack_at_time;
	const struct slow_call *call;
	const struct reason *reasons;
	bool knows_waits; /* otherwise what counts as running may be waiting */
	bool is_slowest; /* of its function's calls, and not only the worst */
};

/* The most detailed account that has at most `room` lines, which must be 6 or more. */
line_vec explanation_lines(const struct explanation *explanation, size_t room);
