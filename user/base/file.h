/* Whole reads and writes. The int results are 0 or a negative errno, with no description. */
#pragma once

#include <sys/types.h>

#include "user/base/bytes.h"

int file_write(int fd, const void *data, size_t size);

/* Fails with ENODATA if the file ends first. */
int file_read_at(int fd, void *data, size_t size, off_t offset);

/* Appends everything up to the end of the file. */
int file_read_rest(int fd, byte_vec *bytes);

/* Opens for reading, but only a regular file: opening a FIFO waits, and opening a device acts. */
int file_open_regular(const char *path);

/* The text of a small file such as those in /proc, to be freed; NULL if it cannot be read. */
char *file_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* In text made of lines, what follows `label` and any blanks at a line's start; else NULL. */
const char *file_text_field(const char *text, const char *label);
