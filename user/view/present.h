/* Runs a view from start to end: its output file, progress, and warnings. */
#pragma once

#include "user/view/view.h"

/*
 * Shows a trace on standard output, and then says on stderr what the user must know about it. With
 * `just_recorded`, what the recorder has said itself is not repeated.
 */
int view_present(const struct view *view, struct trace *trace, const struct view_request *request,
		 const struct output_style *style, bool just_recorded);
