/* The differences between the reports of two recordings. */
#pragma once

#include "user/view/view.h"

/* `base` is the table of `trace`, and `other` that of the request's other trace. */
void report_put_differences(struct output *output, const struct trace *trace,
			    const struct view_request *request, const struct figure_table *base,
			    const struct figure_table *other);
