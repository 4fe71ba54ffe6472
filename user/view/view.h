/* The ways to show a trace. */
#pragma once

#include "user/model/trace.h"
#include "user/view/columns.h"

/* What showing a trace brought to light. */
struct findings {
	bool is_empty;
	bool hides_marks; /* the view has no place for marks of lost records and gaps */
	uint64_t lower_bounds; /* how many of the times counted are only that */
	unsigned overhead_percent; /* of the times shown */
};

struct view {
	const struct column *columns; /* NULL if -f does not apply */
	void (*show)(struct trace *trace, column_set columns, struct output *output,
		     struct findings *findings);
};

extern const struct view replay_view, report_view, info_view;

/*
 * Shows a trace on standard output, and then says on stderr what the user must know about it. With
 * `just_recorded`, what the recorder has said itself is not repeated.
 */
int view_present(const struct view *view, struct trace *trace, column_set columns,
		 const struct output_style *style, bool just_recorded);
