#include "user/cli/commands/reading.h"
#include "user/cli/commands/run.h"
#include "user/view/export/exports.h"

int html_run(struct options *options)
{
	options->view.command_line = options->command_line;
	options->style.is_export = options->style.refuses_terminal = true;
	return reading_run(options, &page_view,
			   reading_prepare(options, &page_view, NULL, FORMAT_BIT(FORMAT_NORMAL)));
}
