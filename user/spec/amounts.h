/* Quantities as users write them. */
#pragma once

#include <stdint.h>

/* Parses a positive size such as 4096, 64k, 1.5M or 2GB. The units are powers of 1024. */
int parse_bytes(const char *text, uint64_t *bytes);

/* Parses a share above 0 and up to 100, such as 5 or 0.5%, into a fraction of 1. */
int parse_percentage(const char *text, double *share);

/* Parses seconds with up to nine decimals, and returns what follows them, or NULL. */
const char *parse_timestamp(const char *text, uint64_t *nanoseconds);

/* Parses a number of bytes. */
int parse_size(const char *text, uint32_t *size);

/* Parses a positive number of levels. */
int parse_depth(const char *text, uint32_t *depth);

/* Parses a time such as 1.5ms into nanoseconds, which is also the unit if none is given. */
int parse_duration(const char *text, uint64_t *nanoseconds);
