/* The words of an --opt-file: split at blanks and line ends, with quotes and # comments. */
#pragma once

#include "user/spec/text_file.h"

/* Finds the lines of a file that hold options. */
typedef int line_reader(const char *path, line_taker *take, void *context);

/* *words gets the file's name, its words and NULL, to be freed even after a failure. */
int option_file_read(const char *path, line_reader *read_lines, char ***words);
void option_file_free(char **words);
