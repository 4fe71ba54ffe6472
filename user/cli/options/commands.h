/* The commands. Each has a file of its own. */
#pragma once

#include "user/cli/options/options.h"

enum command_bit {
	COMMAND_RECORD = 1 << 0,
	COMMAND_REPLAY = 1 << 1,
	COMMAND_REPORT = 1 << 2,
	COMMAND_INFO = 1 << 3,
	COMMAND_LIVE = 1 << 4,
	COMMAND_GRAPH = 1 << 5,
	COMMAND_DUMP = 1 << 6,
	COMMAND_HTML = 1 << 7,
	COMMAND_EXPLAIN = 1 << 10,
	COMMAND_SCRIPT = 1 << 12,
	COMMAND_RECV = 1 << 13,
	COMMAND_TOP = 1 << 14,
	COMMAND_TUI = 1 << 15,
	COMMAND_DOCTOR = 1 << 16,
};

struct command {
	const char *name, *help;
	enum command_bit bit;
	bool runs_program;
	bool shows_trace; /* that it has just made */
	bool takes_function;
	bool takes_words; /* where a program would stand */
	/* Returns the status to exit with, having said on stderr what went wrong. */
	int (*run)(struct options *options);
};

extern const struct command record_command, replay_command, report_command, graph_command,
	dump_command, html_command, info_command, live_command, script_command, recv_command;

extern const struct command explain_command, top_command, tui_command, doctor_command;

/* All of them, and then NULL. */
extern const struct command *const commands[];

/* NULL if there is none. */
const struct command *command_named(const char *name);

/* "record, replay or live", for the commands with these bits. The caller frees it. */
char *command_names(unsigned bits);

/*
 * Prints the description of a failure if `status` is one, and returns the status to exit with: the
 * traced program's if that is positive, so that a failure of ours never hides one of its.
 */
int command_conclude(int status, int program_status);
