#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/text/views.h"

int replay_prepare(struct options *options, const struct view **view)
{
	const struct time_range *range = &options->query.range;

	*view = options->flat ? &flat_view : &replay_view;
	if (options->flat && (options->fields || options->view.external.count))
		return fail(EINVAL, "--flat has no place for -f or --extern; leave one out");
	if (options->view.explains_waits &&
	    (options->flat || options->filter.no_schedule || options->filter.no_events))
		return fail(EINVAL,
			    "--sched adds to the graph's linux:schedule lines, which "
			    "--flat, --no-sched and --no-event do away with; leave one out");
	options->view.task_indent = options->column_view ? options->column_offset : 0;
	if (!options->fields && (range->start.is_given || range->stop.is_given))
		options->view.leading_columns = columns_named(
			replay_view.columns,
			range->start.is_elapsed || range->stop.is_elapsed ? "elapsed" : "time");
	return reading_prepare(options, *view, options->fields, TEXT_FORMATS);
}

int replay_run(struct options *options)
{
	const struct view *view;
	int status = replay_prepare(options, &view);

	return reading_run(options, view, status);
}
