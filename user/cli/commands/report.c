#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/cli/commands/samples.h"
#include "user/view/text/views.h"

static int check_combination(const struct options *options)
{
	if (options->average && (options->fields || options->by_task))
		return fail(
			EINVAL,
			"--avg-total and --avg-self choose the columns of functions; leave out -f and --task");
	if (options->by_task && (options->other_recording || options->view.shows_sources))
		return fail(EINVAL, "--diff and --srcline are about functions; leave out --task");
	if (options->by_wait && (options->by_task || options->average || options->other_recording ||
				 options->view.shows_sources))
		return fail(EINVAL, "--waits is a table of its own; leave out --task, --diff, "
				    "--srcline, --avg-total and --avg-self");
	if (options->by_wait && (options->filter.no_schedule || options->filter.no_events))
		return fail(EINVAL, "--waits ranks the waits, which --no-sched and --no-event do "
				    "away with; leave one out");
	return 0;
}

int report_prepare(struct options *options, const struct view **view)
{
	const char *prefix = options->average ?: "total-",
		   *keys = options->average ? "avg" : "total";
	char *averages = text_format("%savg,%smin,%smax", prefix, prefix, prefix);
	unsigned formats = TEXT_FORMATS;
	int status;

	*view = options->by_task ? &task_report_view : &report_view;
	if (options->by_wait)
		*view = &wait_report_view;
	if (!options->other_recording)
		formats |= FORMAT_BIT(FORMAT_CSV) | FORMAT_BIT(FORMAT_JSON);
	status = check_combination(options) ?:
					      reading_prepare(options, *view,
					      options->average ? averages : options->fields, formats);
	free(averages);
	return status ?:
			row_order_parse((*view)->columns, (*view)->name_key, prefix,
					options->sort_keys ?: keys, &options->view.order);
}

int report_run(struct options *options)
{
	const struct view *view;
	int status =
		(options->shows_samples ? samples_prepare_report : report_prepare)(options, &view);

	return reading_run(options, view, status);
}
