/*
 * Which option a word names. `commands` has the bit of the command, or is 0 while that is unknown.
 * The lookups return NULL, having described the failure, if there is no such option.
 */
#pragma once

#include "user/cli/options/option_table.h"

/* `name` is what follows `--`, up to any `=`. It may be abbreviated. */
const struct option_entry *option_named(const char *name, unsigned commands);
const struct option_entry *option_lettered(char letter, unsigned commands);

/* The option's row for these commands, or its first row if it does not apply to them. */
const struct option_entry *option_row(const struct option_entry *entry, unsigned commands);

/* The bits of all the commands that have a row for the option. */
unsigned option_commands(const struct option_entry *entry);

/* Adds the nearest of the option's values to the failure of a bad argument. Returns `status`. */
int option_suggest_value(const struct option_entry *entry, const char *argument, int status);

/* "record, replay or live", for the commands with these bits. The caller frees it. */
char *command_names(unsigned bits);
