#include "user/view/present.h"

#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/symbols/dwarf/debug_units.h"
#include "user/view/hints.h"
#include "user/view/output/output_file.h"

static void give_notices(struct trace *trace, const struct view_request *request,
			 const struct findings *findings)
{
	text_list warnings = { 0 };

	hints_gather_with_warnings(&warnings, trace, request, findings);
	vec_each(warning, &warnings)
		notice("%s", *warning);
	text_list_free(&warnings);
}

static uint64_t bytes_to_read(const struct trace *trace)
{
	uint64_t bytes = 0;

	vec_each(task, &trace->tasks)
		bytes += reader_task_bytes(trace->reader, *task);
	return bytes;
}

static int check_limits(const struct trace *trace)
{
	return trace ? reader_check_limits(trace->reader, trace->name) : 0;
}

int view_present(const struct view *view, struct trace *trace, const struct view_request *request,
		 const struct output_style *style, bool just_recorded)
{
	struct findings findings = { 0 };
	int status, fd = output_file_open(style);
	struct output *output;

	if (fd < 0)
		return fd;
	output = output_open(fd, style);
	progress_begin("reading", trace->name,
		       bytes_to_read(trace) + (request->other ? bytes_to_read(request->other) : 0));
	debug_units_hold_notices(true);
	view->show(trace, request, output, &findings);
	progress_end();
	if (just_recorded && catalog_fact(trace->catalog, "empty"))
		findings.is_empty = false;
	/* A pager would paint over notices that came before its end. */
	status = output_file_close(style, fd,
				   output_close(output)	       ?:
					   findings.failure    ?:
					   check_limits(trace) ?:
								 check_limits(request->other));
	debug_units_hold_notices(false);
	if (!status)
		give_notices(trace, request, &findings);
	if (!status && request->other)
		give_notices(
			request->other, NULL,
			&(struct findings){ .hides_marks = true, .waits = findings.other_waits });
	return status;
}
