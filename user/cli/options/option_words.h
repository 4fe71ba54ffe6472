/* Sorts the words of a command line into the command, options and the program. */
#pragma once

#include "user/cli/options/option_file.h"
#include "user/cli/options/options.h"

/* Adds to options->given from words[1] up to a NULL. Returns 0 or a negative errno. */
int option_words_take(struct options *options, char **words);

/* The same for the words in those lines of a file that `read_lines` gives. */
int option_words_take_file(struct options *options, const char *path, line_reader *read_lines);
