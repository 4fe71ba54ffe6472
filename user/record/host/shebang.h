/* The first line of a script. */
#pragma once

#include <stdbool.h>

/* How many scripts the kernel lets name one another. */
#define NESTED_SCRIPTS 4

struct shebang {
	char interpreter[256];
	char argument[256]; /* the rest of the line, which the kernel does not split */
};

/* Returns whether the file has such a line. */
bool shebang_read(int fd, struct shebang *shebang);
bool shebang_read_path(const char *path, struct shebang *shebang);
