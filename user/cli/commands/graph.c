#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/text/views.h"

/* graph's FUNC is a literal name, and counts as a -F match so that -D counts from it. */
static int focus_filter(struct options *options)
{
	if (!options->view.focus)
		return 0;
	if (options->by_task)
		return fail(EINVAL, "graph --task takes no function, but '%s' was given",
			    options->view.focus);
	options->filter.has_focus = true;
	return patterns_add_as(&options->filter.only, options->view.focus, false, MATCH_GLOB);
}

int graph_run(struct options *options)
{
	const struct view *view =
		options->by_task ? &task_graph_view : graph_view_for(options->shows_samples);

	return reading_run(options, view,
			   focus_filter(options) ?:
				   reading_prepare(options, view, options->fields, TEXT_FORMATS));
}
