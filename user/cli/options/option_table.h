/*
 * Every option: its names, the commands that it applies to, what it does and its line of help.
 * tools/reference/print_tables.c prints it for the manual pages and the shells' completions.
 */
#pragma once

#include "user/cli/options/option_entry.h"

#define SEE_HELP "see `uktrace --help`"

extern const struct option_entry option_table[];

/* What --help says behind the options of a command that takes filters. */
extern const char pattern_help[];

/* An option of uftrace's that this build refuses, and what to do about that. */
struct absent_option {
	const char *name; /* NULL ends the table */
	char letter;
	const char *reason;
};

extern const struct absent_option absent_options[];
