/* A mapped file can be truncated at any time, which would end its reader with SIGBUS. */
#pragma once

#include <stdbool.h>

/* From now on, what is gone from any mapped file reads as zeroes. That goes for libdw's too. */
void truncation_tolerate(void);

/* Whether that has happened. */
bool truncation_has_happened(void);
