/* Command lines that a person can paste into a shell. */
#pragma once

/* The words of a NULL-terminated list, quoted where they must be. The caller frees it. */
char *shell_join(const char *const *words);
