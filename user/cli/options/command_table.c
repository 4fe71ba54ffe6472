#include "user/cli/options/command_table.h"

#include <string.h>

const struct command command_table[] = {
	{ "record", "Run a program and save its trace", COMMAND_RECORD, .runs_program = true },
	{ "replay", "Show a recording's call graph", COMMAND_REPLAY },
	{ "report", "Show a recording's calls and times by function", COMMAND_REPORT },
	{ "graph", "Show a recording's call tree, or that of one function", COMMAND_GRAPH,
	  .takes_function = true },
	{ "tui", "Browse a recording's graph, report and replay in the terminal", COMMAND_TUI },
	{ "explain", "Say why the worst calls were slow, or the slowest of one function",
	  COMMAND_EXPLAIN, .takes_function = true },
	{ "dump", "Print a recording's events, raw or for other tools", COMMAND_DUMP },
	{ "html", "Write a web page with a recording's flame graph, timeline and functions",
	  COMMAND_HTML },
	{ "info", "Show how and where a recording was made", COMMAND_INFO },
	{ "script", "Run a Python or Lua script over a recording", COMMAND_SCRIPT,
	  .takes_words = true },
	{ "top", "Show the busiest functions while they run, and keep no file", COMMAND_TOP,
	  .runs_program = true },
	{ "live", "Record and replay, and keep no file (the default)", COMMAND_LIVE,
	  .runs_program = true, .shows_trace = true },
	{ "recv", "Keep the recordings that `record --host` sends", COMMAND_RECV },
	{ "doctor", "Say what this kernel and this user can trace, and how to get the rest",
	  COMMAND_DOCTOR },
	{ NULL },
};

const struct command *command_named(const char *name)
{
	for (const struct command *command = command_table; command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

const char *command_operands(const struct command *command)
{
	if (command->runs_program)
		return " [--] [PROGRAM [ARGUMENT...]]";
	if (command->takes_words)
		return " [WORD...]";
	return command->takes_function ? " [FUNC]" : "";
}
