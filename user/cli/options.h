/* The command line. One table drives its parsing, the checks on it and --help. */
#pragma once

#include "user/plan/selection.h"
#include "user/view/output.h"

#define DEFAULT_RECORDING "uktrace.data"

struct command;

struct options {
	const struct command *command;
	char **program; /* with its arguments */
	char *command_line; /* all of it, quoted as for a shell */
	const char *recording;
	const char *fields; /* -f */
	struct filter_spec filter;
	struct selection selection;
	struct output_style style;
	bool net, dry_run, help, version;
	bool always_so; /* set by options that ask for what uktrace does anyway */
};

/* The options point into `arguments` and into themselves. They need freeing even after a failure.
 */
int options_parse(struct options *options, int count, char **arguments);
void options_free(struct options *options);
