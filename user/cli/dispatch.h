/* Leads from a parsed command line to the code of its command. */
#pragma once

#include "user/cli/commands/run.h"

/* Runs options->command. */
command_main command_run;
