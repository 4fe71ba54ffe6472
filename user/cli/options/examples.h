/* The examples of --help and of the manual pages. */
#pragma once

#include <stdbool.h>

struct example {
	unsigned commands; /* whose help shows it; bits of enum command_bit */
	const char *line, *meaning;
	bool is_general; /* uktrace's own help shows it too */
};

/* Ends with an entry whose line is NULL. */
extern const struct example examples[];
