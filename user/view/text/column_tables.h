/*
 * The columns that -f can name. Each view indexes its table by an enum of its own, in the same
 * order. They are apart from the views so that the manual's generator can link them alone.
 */
#pragma once

#include "user/view/output/columns.h"

extern const struct column replay_columns[], report_columns[], task_report_columns[],
	wait_report_columns[], graph_columns[], task_graph_columns[], top_columns[],
	sample_report_columns[], sample_graph_columns[];
