#include "user/cli/commands.h"
#include "user/cli/reading.h"

static int run(struct options *options)
{
	return reading_run(options, &info_view);
}

const struct command info_command = {
	.name = "info",
	.help = "Show how and where a recording was made",
	.bit = COMMAND_INFO,
	.run = run,
};
