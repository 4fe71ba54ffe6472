#include <errno.h>

#include "user/base/error.h"
#include "user/cli/commands.h"
#include "user/cli/reading.h"

static const struct view *const views[] = {
	[FORMAT_CHROME] = &chrome_view,
	[FORMAT_FLAME_GRAPH] = &flame_view,
	[FORMAT_GRAPHVIZ] = &graphviz_view,
	[FORMAT_MERMAID] = &mermaid_view,
};

static int check_combination(const struct options *options)
{
	if (options->view.sample && options->format != FORMAT_FLAME_GRAPH)
		return fail(EINVAL, "--sample-time is for a flame graph; add --flame-graph");
	if (options->query.net && options->format != FORMAT_FLAME_GRAPH)
		return fail(EINVAL,
			    "dump has durations for --net only in a flame graph; leave it out");
	if (options->view.outside.count && views[options->format])
		return fail(EINVAL, "--format=%s has no place for --extern; leave one out",
			    format_names[options->format]);
	return 0;
}

static int run(struct options *options)
{
	const struct view *view = views[options->format] ?: &raw_view;
	unsigned formats = ~(FORMAT_BIT(FORMAT_CSV) | FORMAT_BIT(FORMAT_JSON));

	return reading_run(options, view,
			   check_combination(options) ?:
				   reading_prepare(options, view, NULL, formats));
}

const struct command dump_command = {
	.name = "dump",
	.help = "Print a recording's events, raw or for other tools",
	.bit = COMMAND_DUMP,
	.run = run,
};
