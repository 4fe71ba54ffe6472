#include "user/cli/commands/run.h"

#include "user/base/error.h"

int command_conclude(int status, int program_status)
{
	if (status)
		notice("%s", failure());
	if (program_status > 0)
		return program_status;
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
