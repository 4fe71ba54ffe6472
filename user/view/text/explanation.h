/* One call's reasons in plain words, cut down to a number of lines. */
#pragma once

#include "user/model/waits/critical_path.h"
#include "user/view/output/screen_lines.h"

struct explanation {
	struct trace *trace;
	const struct stack_history *stacks;
	struct stack_at_time *stack_at_time;
	const struct slow_call *call;
	const struct reason *reasons;
	bool knows_waits; /* otherwise running cannot be told from waiting */
	bool is_slowest; /* the slowest call of its function, not just the worst by score */
};

/* The first two sentences: which call it is, and how its time splits. */
void explanation_add_heading(const struct explanation *explanation, text_list *lines);

/* The most detailed account that has at most `room` lines, which must be 6 or more. */
text_list explanation_lines(const struct explanation *explanation, size_t room);
