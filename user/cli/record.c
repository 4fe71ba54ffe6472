#include "user/record/record.h"

#include <stdio.h>

#include "user/base/error.h"
#include "user/cli/commands.h"

static int print_plan(const struct record_request *request)
{
	int status = record_print_plan(request);

	if (!status && (fflush(stdout) || ferror(stdout)))
		status = fail_errno("cannot write the output");
	return status;
}

static int run(struct options *options)
{
	struct record_request request = { options->program, options->command_line,
					  &options->selection };
	int status, program_status = -1;

	if (options->dry_run)
		return command_conclude(print_plan(&request), 0);
	status = destination_prepare(options->recording, &request.destination);
	if (!status)
		status = record_program(&request, &program_status);
	destination_free(request.destination);
	return command_conclude(status, program_status);
}

const struct command record_command = {
	.name = "record",
	.help = "Run a program and save its trace",
	.bit = COMMAND_RECORD,
	.runs_program = true,
	.run = run,
};
