/* Tells the regular expressions for which the C library needs vast amounts of time or memory. */
#pragma once

#include <stddef.h>

/* What makes an extended expression too costly, or NULL. Other faults are left to regcomp(). */
const char *regex_cost_objection(const char *expression);

/* About the most memory that one with no objection takes once it is compiled. */
size_t regex_cost_bytes(const char *expression);
