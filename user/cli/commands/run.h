/* The commands' entry points, each in the file of its name. */
#pragma once

#include "user/cli/options/options.h"

/* Returns the status to exit with, having said on stderr what went wrong. */
typedef int command_main(struct options *options);

command_main record_run, replay_run, report_run, graph_run, tui_run, explain_run, dump_run,
	html_run, info_run, script_run, top_run, live_run, recv_run, doctor_run;

/*
 * Prints the description of a failure if `status` is one, and returns the status to exit with: the
 * traced program's if that is positive, so that a failure of ours never hides one of its.
 */
int command_conclude(int status, int program_status);
