#include "user/cli/commands.h"
#include "user/cli/reading.h"

static int run(struct options *options)
{
	return reading_run(options, &report_view);
}

const struct command report_command = {
	.name = "report",
	.help = "Show a recording's calls and times by function",
	.bit = COMMAND_REPORT,
	.run = run,
};
