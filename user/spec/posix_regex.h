/* Patterns are glibc's extended regular expressions, as are the rules in uftrace's recordings. */
#pragma once

/* The same expression in PCRE2's syntax, to be freed. */
char *posix_regex_translate(const char *expression);
