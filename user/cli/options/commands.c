#include "user/cli/options/commands.h"

#include "user/base/error.h"
#include "user/base/text.h"

const struct command *const commands[] = {
	&record_command,  &replay_command, &report_command, &graph_command,  &tui_command,
	&explain_command, &dump_command,   &html_command,   &info_command,   &script_command,
	&top_command,	  &live_command,   &recv_command,   &doctor_command, NULL,
};

const struct command *command_named(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp((*command)->name, name))
			return *command;
	return NULL;
}

char *command_names(unsigned bits)
{
	char *names = text_copy("");
	unsigned present = 0;

	for (const struct command *const *command = commands; *command; command++)
		present |= (*command)->bit;
	bits &= present;
	for (const struct command *const *command = commands; *command; command++) {
		char *so_far = names;

		if (!(bits & (*command)->bit))
			continue;
		bits &= ~(*command)->bit;
		names = text_format("%s%s%s", so_far, !*so_far ? "" : (bits ? ", " : " or "),
				    (*command)->name);
		free(so_far);
	}
	return names;
}

int command_conclude(int status, int program_status)
{
	if (status)
		notice("%s", failure());
	if (program_status > 0)
		return program_status;
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
