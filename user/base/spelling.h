/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed` and `length`, and then offer the words that would have been right. */
struct spelling {
	const char *typed;
	size_t length;
	const char *nearest; /* NULL if none was near; the first of equals */
	size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *word);

/* Puts " (did you mean `PREFIXnearest`?)" into the failure just described. Returns `status`. */
int spelling_suggest(const struct spelling *spelling, const char *prefix, int status);
