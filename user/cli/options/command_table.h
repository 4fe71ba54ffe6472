/* What each command is called and takes. user/cli/commands/ has what they do. */
#pragma once

#include <stdbool.h>

#define DEFAULT_RECORDING "uktrace.data"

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
	bool shows_trace; /* it prints the trace that it records */
	bool takes_function;
	bool takes_words; /* it takes arguments where others take a program */
};

/* Ends with an entry whose name is NULL. */
extern const struct command command_table[];

/* NULL if there is none. */
const struct command *command_named(const char *name);

/* What follows `[OPTION...]` in its usage line, with a space before it; or nothing. */
const char *command_operands(const struct command *command);
