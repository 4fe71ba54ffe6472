/*
 * Every option: its names, the commands that it applies to, what it does and its line of help.
 * tools/manual.py makes the manual pages and the shells' completions from the table's source.
 */
#pragma once

#include "user/cli/options/options.h"

#define SEE_HELP "see `uktrace --help`"

/*
 * An option has further rows where its help or its values depend on the command. A row without
 * commands is a heading.
 */
struct option_entry {
	const char *name; /* NULL ends the table */
	char letter; /* or 0 */
	const char *argument; /* what --help calls it; NULL for a flag */
	unsigned commands; /* bits of enum command_bit */
	const char *help;
	int (*take)(struct options *options, const char *argument);
	size_t flag; /* without an argument: the offset of the bool to set in struct options */
	/* An entry with neither names a file of further options. */
	const char *const *values; /* the words to complete and to suggest, and then NULL */
};

/* Such an argument is written in brackets. Only an option without a letter can have one. */
static inline bool option_may_lack_argument(const struct option_entry *entry)
{
	return entry->argument && entry->argument[0] == '[';
}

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
