/*
 * What the reader of a view could do next, in a line each: look at the samples, get names for a
 * stripped file, look inside a library, or record a program's USDT probes.
 */
#pragma once

#include "user/model/stats/statistics.h"
#include "user/view/warnings.h"

/* For a view that has the statistics of what it shows. This saves reading the trace again. */
void hints_weigh(struct findings *findings, struct trace *trace,
		 const struct statistics *statistics);

/*
 * For a view that shows only a few functions, as `explain` does: call it with each name or line
 * that is printed. If one holds a FILE+0xADDRESS, a hint will say how to get the file's names.
 */
void hints_note_shown(struct findings *findings, const struct trace *trace, const char *text);

/*
 * Adds the warnings of a trace that has been shown, and then the hints that matter. It may read the
 * trace again. Without a request there are no hints.
 */
void hints_gather_with_warnings(text_list *lines, struct trace *trace,
				const struct view_request *request,
				const struct findings *findings);

/* The hint that the samples show what the calls do not, to be freed; or NULL. */
char *hints_point_to_samples(struct trace *trace, const struct view_request *request);
