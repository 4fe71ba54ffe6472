#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/cli/commands/agent_request.h"
#include "user/cli/commands/samples.h"
#include "user/cli/dispatch.h"
#include "user/cli/options/command_line.h"
#include "user/cli/options/help.h"
#include "user/cli/options/unused_options.h"
#include "user/record/session/python_command.h"
#include "user/record/session/record.h"
#include "user/record/sources/tracepoints/event_list.h"

/*
 * If a standard stream is closed, the next file that we open takes its number and gets our
 * messages. The stand-ins refuse reads and writes, and the traced program finds them closed.
 */
static int reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return fail_errno("cannot stand in for a closed standard stream");
	return 0;
}

static int run_program(struct options *options)
{
	char **command = python_command_make(&options->selection, options->program);
	int exit_status;

	options->program = command;
	exit_status = command_run(options);
	python_command_free(command);
	return exit_status;
}

static int run(struct options *options)
{
	int status;

	if (options->help)
		return command_conclude(help_print(options->names_command ? options->command : NULL,
						   &options->style),
					0);
	if (options->version)
		return command_conclude(help_print_version(), 0);
	if (agent_deliver(options, &status))
		return command_conclude(status, 0);
	unused_options_mention(options);
	if (options->lists_events)
		return command_conclude(event_list_print(options->program[0]), 0);
	if (!*options->program || options->selection.lifecycle_only ||
	    options->selection.engine == ENGINE_NONE ||
	    (options->command->takes_words && !options->keeps_recording))
		return command_run(options);
	return run_program(options);
}

/* Shells leave a loop only if the command died of SIGINT. Returns only in a namespace's init. */
static int die_of_sigint(void)
{
	sigset_t set;

	fflush(NULL);
	signal(SIGINT, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(SIGINT);
	return 128 + SIGINT;
}

int main(int count, char **arguments)
{
	struct options options;
	int status = options_parse(&options, count, arguments) ?:
			     samples_check_recording(&options) ?:
								 reserve_standard_streams();
	int exit_status = status ? command_conclude(status, 0) : run(&options);

	options_free(&options);
	return exit_status == EXIT_BY_SIGINT ? die_of_sigint() : exit_status;
}
