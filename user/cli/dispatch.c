#include "user/cli/dispatch.h"

#include "user/cli/commands/samples.h"

static const struct {
	enum command_bit bit;
	command_main *run;
} mains[] = {
	{ COMMAND_RECORD, record_run }, { COMMAND_REPLAY, replay_run },
	{ COMMAND_REPORT, report_run }, { COMMAND_GRAPH, graph_run },
	{ COMMAND_TUI, tui_run },	{ COMMAND_EXPLAIN, explain_run },
	{ COMMAND_DUMP, dump_run },	{ COMMAND_HTML, html_run },
	{ COMMAND_INFO, info_run },	{ COMMAND_SCRIPT, script_run },
	{ COMMAND_TOP, top_run },	{ COMMAND_LIVE, live_run },
	{ COMMAND_RECV, recv_run },	{ COMMAND_DOCTOR, doctor_run },
};

int command_run(struct options *options)
{
	int status = options->shows_samples ? samples_check_reading(options) : 0;
	size_t i = 0;

	if (status)
		return command_conclude(status, 0);
	while (mains[i].bit != options->command->bit)
		i++;
	return mains[i].run(options);
}
