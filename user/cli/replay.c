#include "user/cli/commands.h"
#include "user/cli/reading.h"

static int run(struct options *options)
{
	return reading_run(options, &replay_view);
}

const struct command replay_command = {
	.name = "replay",
	.help = "Show a recording's call graph",
	.bit = COMMAND_REPLAY,
	.run = run,
};
