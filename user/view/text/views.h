/* The views that print text. */
#pragma once

#include "user/view/view.h"

extern const struct view replay_view, flat_view, raw_view, report_view, task_report_view,
	wait_report_view, graph_view, task_graph_view, explain_view, info_view, task_info_view,
	symbols_view, sample_report_view, sample_stacks_view, sample_graph_view;

/* The browser's report of samples, which has the layout of report_view. */
extern const struct view sample_table_view;

static inline const struct view *graph_view_for(bool of_samples)
{
	return of_samples ? &sample_graph_view : &graph_view;
}

static inline const struct view *table_view_for(bool of_samples)
{
	return of_samples ? &sample_table_view : &report_view;
}
