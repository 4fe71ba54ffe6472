/* Parses the command line, and checks its options against the command. */
#pragma once

#include "user/cli/options/options.h"

/* The options point into `arguments` and into themselves. Free them even after a failure. */
int options_parse(struct options *options, int count, char **arguments);
