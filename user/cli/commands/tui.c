#include <errno.h>
#include <uktrace_config.h>

#include "user/base/error.h"
#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/transport/destination.h"
#include "user/view/text/views.h"
#include "user/view/tui/screen/terminal.h"
#include "user/view/tui/tui.h"

#if WITH_NCURSES
/* As in uftrace, -f is about the graph, or with --report about the report. */
int tui_run(struct options *options)
{
	const struct view *table = table_view_for(options->shows_samples);
	const struct view *first =
		options->reports_too ? table : graph_view_for(options->shows_samples);
	int status = reading_prepare(options, first, options->fields, FORMAT_BIT(FORMAT_NORMAL));

	if (!status)
		status = row_order_parse(table->columns, table->name_key, "total-",
					 options->sort_keys ?: "total", &options->view.order);
	if (!status)
		status = terminal_check(!strcmp(options->recording ?: "", STANDARD_STREAM));
	options->style.no_pager = true;
	options->query.topics |= 1U << TOPIC_BACKTRACE;
	options->view.begins_with_report = options->reports_too;
	return reading_run(options, &tui_view, status);
}
#else
int tui_run(struct options *options __attribute__((unused)))
{
	return command_conclude(
		fail(ENOTSUP, "this build has no tui, since it was made without ncurses; "
			      "install libncurses-dev and build it again, or use `uktrace html`"),
		0);
}
#endif
