/* The rows of report_view, for the browser. */
#pragma once

#include "user/view/view.h"

/* Reads the trace. Only the figures of the request's columns and sort keys are sure to be there. */
struct figure_table report_tabulate(struct trace *trace, const struct view_request *request,
				    struct findings *findings);

/* The columns that were asked for, and any that they would mislead without. */
column_set report_columns_to_show(column_set asked, const struct findings *findings);
