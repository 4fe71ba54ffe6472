#include "user/base/cache.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"

#define MOST_LINKS 8

static bool is_safe(const char *path, unsigned links, bool is_last);

static bool link_is_safe(const char *path, unsigned links, bool is_last)
{
	char target[4096] = "", *whole;
	bool safe;

	if (links == MOST_LINKS || readlink(path, target, sizeof(target) - 1) < 0)
		return false;
	whole = text_format("%.*s%s", *target == '/' ? 0 : (int)(text_file_name(path) - path), path,
			    target);
	safe = is_safe(whole, links + 1, is_last);
	free(whole);
	return safe;
}

/* In a sticky folder such as /tmp, others can add names but not swap those that are there. */
static bool is_safe(const char *path, unsigned links, bool is_last)
{
	size_t length = text_file_name(path) - path;
	char *parent = text_copy_part(path, length > 1 ? length - 1 : 1);
	struct stat file;
	bool exists = !lstat(path, &file), safe = exists || errno == ENOENT;

	if (safe && strcmp(path, "/") != 0)
		safe = is_safe(parent, links, !exists);
	free(parent);
	if (!safe || !exists)
		return safe;
	if (file.st_uid && file.st_uid != geteuid())
		return false;
	if (S_ISLNK(file.st_mode))
		return link_is_safe(path, links, is_last);
	return !(file.st_mode & 022) || (file.st_mode & S_ISVTX && !is_last);
}

bool cache_is_safe(const char *path)
{
	return *path == '/' && is_safe(path, 0, true);
}

static char *choose_path(void)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	char *path = base && *base == '/' ? text_format("%s/uktrace", base) : NULL;

	if (geteuid())
		return path  ?:
			       (home && *home == '/' ? text_format("%s/.cache/uktrace", home) :
						       NULL);
	if (path && cache_is_safe(path))
		return path;
	free(path);
	return cache_is_safe("/var/cache/uktrace") ? text_copy("/var/cache/uktrace") : NULL;
}

char *cache_path(void)
{
	char *path = choose_path(), *last_slash;

	if (!path)
		return NULL;
	last_slash = strrchr(path, '/');
	*last_slash = 0;
	mkdir(path, 0700);
	*last_slash = '/';
	mkdir(path, 0700);
	return path;
}
