#include "user/base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/base/text.h"

#define MOST_LINKS 40

static bool id_from_environment(const char *variable, unsigned *id)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || !*text)
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

bool sudo_user(uid_t *user, gid_t *group)
{
	return !geteuid() && id_from_environment("SUDO_UID", user) &&
	       id_from_environment("SUDO_GID", group);
}

bool user_is_trusted(uid_t user)
{
	uid_t invoker;
	gid_t group;

	return !user || user == geteuid() || (sudo_user(&invoker, &group) && user == invoker);
}

static int open_folder_at(int folder, const char *name)
{
	int fd = openat(folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int walk(int start, const char *path, unsigned *links);

/* The links in /proc are the kernel's, and their text does not say where they lead. */
static int follow(int folder, const char *name, int link, uid_t owner, unsigned *links)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	if (!fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC)
		return open_folder_at(folder, name);
	if (!user_is_trusted(owner) || ++*links > MOST_LINKS)
		return -ELOOP;
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return -errno;
	return walk(folder, target, links);
}

/* What is judged is an open descriptor, so nothing can be swapped in afterwards. */
static int step(int folder, const char *name, unsigned *links)
{
	int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC), next;
	struct stat file;

	if (fd >= 0)
		return fd;
	fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &file) && S_ISLNK(file.st_mode))
		next = follow(folder, name, fd, file.st_uid, links);
	else
		next = -ENOTDIR;
	close(fd);
	return next;
}

static int walk(int start, const char *path, unsigned *links)
{
	int folder = open_folder_at(start, *path == '/' ? "/" : ".");
	char *names = text_copy(path), *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name && folder >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int next = step(folder, name, links);

		close(folder);
		folder = next;
	}
	free(names);
	return folder;
}

int folder_open(const char *path)
{
	unsigned links = 0;

	return walk(AT_FDCWD, path, &links);
}

const char *folder_trouble(int status)
{
	return status == -ELOOP ? "the path has another user's symbolic link in it, or a loop" :
				  strerror(-status);
}
