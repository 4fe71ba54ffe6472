/* Survives the truncation of a mapped file, which would otherwise raise SIGBUS in its reader. */
#pragma once

#include <stdbool.h>

/* From now on, truncated pages of any mapped file read as zeroes, also those that libdw maps. */
void truncation_tolerate(void);

/* Whether that has happened. */
bool truncation_has_happened(void);
