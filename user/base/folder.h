/* Finding folders along paths in which others may have planted symbolic links. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The user who ran uktrace through sudo, if it runs as root that way. */
bool sudo_user(uid_t *user, gid_t *group);

/* Root, the effective user, or the one who ran sudo. */
bool user_is_trusted(uid_t user);

/*
 * Returns an O_PATH descriptor, or a negative errno with no description. That is ELOOP if the path
 * leads through a symbolic link whose owner is not trusted.
 */
int folder_open(const char *path);

/* As open(), closed at exec, and with the same care and results as folder_open(). */
int folder_open_file(const char *path, int flags, mode_t mode);

/* strerror(), for what those returned. */
const char *folder_trouble(int status);
