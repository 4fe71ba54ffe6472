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

/* strerror(), for what folder_open() returned. */
const char *folder_trouble(int status);
