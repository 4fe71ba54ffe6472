/* Reaches tracefs, mounted or not, without changing anyone's mounts. */
#pragma once

/* Returns a descriptor of its root for openat(), or a negative errno that fail() has described. */
int tracefs_open(void);

/* The text of a file below `folder`, to be freed; NULL with errno set if it cannot be read. */
char *tracefs_read(int folder, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Replaces a setting. Returns 0 or an undescribed negative errno. */
int tracefs_write(int folder, const char *name, const char *text);
