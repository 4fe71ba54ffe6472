/* Extended regular expressions, matched by PCRE2 within limits: some come from recordings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct regex;

/* Returns 0, or a negative errno with what is wrong as the failure's text. */
int regex_compile(const char *text, struct regex **regex);
void regex_free(struct regex *regex);

/* How much memory it takes. */
size_t regex_size(const struct regex *regex);

/* A match that exceeds the limits counts as none, and the user is told. */
bool regex_matches(struct regex *regex, const char *subject);
