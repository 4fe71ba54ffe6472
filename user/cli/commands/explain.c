#include "user/cli/commands/reading.h"
#include "user/cli/options/commands.h"

static int run(struct options *options)
{
	pattern_vec patterns = { 0 };
	int status = options->view.focus ? patterns_add(&patterns, options->view.focus, false) : 0;

	options->view.explained = patterns.items;
	status = reading_run(options, &explain_view, status);
	patterns_free(&patterns);
	return status;
}

const struct command explain_command = {
	.name = "explain",
	.help = "Say why the worst calls were slow, or the slowest of one function",
	.bit = COMMAND_EXPLAIN,
	.takes_function = true,
	.run = run,
};
