#include "user/record/session/record.h"

#include <stdio.h>

#include "user/base/error.h"
#include "user/cli/commands/recording.h"
#include "user/cli/commands/run.h"

static int print_plan(struct options *options)
{
	struct record_request request = { options->program, options->command_line,
					  &options->selection };
	int status = recording_check(options) ?: record_print_plan(&request);

	if (!status && (fflush(stdout) || ferror(stdout)))
		status = fail_errno("cannot write the output");
	return status;
}

int record_run(struct options *options)
{
	struct destination *destination;
	int status, program_status = -1;

	if (options->dry_run && options->script)
		notice("--dry-run takes the options of %s, but does not run it", options->script);
	if (options->dry_run)
		return command_conclude(print_plan(options), 0);
	status = recording_make(options, options->recording ?: DEFAULT_RECORDING, &destination,
				&program_status);
	destination_free(destination);
	return command_conclude(status, program_status);
}
