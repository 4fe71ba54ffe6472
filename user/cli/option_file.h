/* The words of an --opt-file: split at blanks and line ends, with quotes and # comments. */
#pragma once

/* *words gets the file's name, its words and NULL, to be freed even after a failure. */
int option_file_read(const char *path, char ***words);
void option_file_free(char **words);
