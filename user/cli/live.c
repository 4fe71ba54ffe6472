#include "user/cli/commands.h"
#include "user/cli/reading.h"
#include "user/record/record.h"

static int run(struct options *options)
{
	struct record_request request = { options->program, options->command_line,
					  &options->selection };
	struct filter_spec already_applied = { 0 };
	column_set columns;
	int program_status = -1;
	/* A mistake in -f must come out before the program has run. */
	int status = columns_parse(replay_view.columns, options->fields, &columns);

	if (!status)
		status = destination_prepare(NULL, &request.destination);
	if (!status)
		status = record_program(&request, &program_status);
	if (!status)
		status = reading_show(options, &already_applied, &replay_view,
				      destination_fd(request.destination), "the recording");
	destination_free(request.destination);
	return command_conclude(status, program_status);
}

const struct command live_command = {
	.name = "live",
	.help = "Record and replay, and keep no file (the default)",
	.bit = COMMAND_LIVE,
	.runs_program = true,
	.run = run,
};
