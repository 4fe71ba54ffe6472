#include "user/cli/commands/reading.h"
#include "user/cli/options/commands.h"
#include "user/view/export/exports.h"

static int run(struct options *options)
{
	options->view.command_line = options->command_line;
	options->style.is_export = options->style.refuses_terminal = true;
	return reading_run(options, &page_view,
			   reading_prepare(options, &page_view, NULL, FORMAT_BIT(FORMAT_NORMAL)));
}

const struct command html_command = {
	.name = "html",
	.help = "Write a web page with a recording's flame graph, timeline and functions",
	.bit = COMMAND_HTML,
	.run = run,
};
