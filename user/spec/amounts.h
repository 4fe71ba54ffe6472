/* Quantities as users write them. */
#pragma once

#include <stdint.h>

/* Parses a positive size such as 4096, 64k, 1.5M or 2GB. The units are powers of 1024. */
int parse_bytes(const char *text, uint64_t *bytes);

/* Parses a share above 0 and up to 100, such as 5 or 0.5%, into a fraction of 1. */
int parse_percentage(const char *text, double *share);
