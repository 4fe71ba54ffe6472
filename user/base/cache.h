/* Where results are kept between runs. Root uses no place that another user could tamper with. */
#pragma once

#include <stdbool.h>

/* Whether only root and the effective user can change what is, or will be, at an absolute path. */
bool cache_is_safe(const char *path);

/* Creates uktrace's cache folder if needed. Returns its path, to be freed, or NULL. */
char *cache_path(void);
