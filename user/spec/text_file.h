/* Text files that people write: with any line ends, a byte-order mark, comments and blank lines. */
#pragma once

#include <stddef.h>

/* `line` has no blanks at its ends, and may be changed. `place` is FILE:LINE, for messages. */
typedef int line_taker(void *context, char *line, const char *place);

/*
 * Gives each line that is neither blank nor a # comment to `take`, until that fails. A file of more
 * than `most_mebibytes`, or with a line of more than one, is refused.
 */
int text_file_each_line(const char *path, size_t most_mebibytes, line_taker *take, void *context);
