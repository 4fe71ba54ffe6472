/* --help and --version. The int results are 0 or a negative errno. */
#pragma once

#include "user/cli/options/command_table.h"
#include "user/view/output/output.h"

/* Without a command, the help of uktrace as a whole. */
int help_print(const struct command *command, const struct output_style *style);
int help_print_version(void);

/* Breaks a text into lines that fit a terminal. The first already holds `indent` characters. */
void help_put_wrapped(struct output *output, const char *text, size_t indent);
