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

/* How the last name of a path is opened. */
struct opening {
	int flags;
	mode_t mode;
	unsigned *links; /* that have been followed */
};

static int open_at(int folder, const char *name, int flags, mode_t mode)
{
	int fd = openat(folder, name, flags | O_CLOEXEC, mode);

	return fd < 0 ? -errno : fd;
}

static int walk(int start, const char *path, struct opening last);

/* The links in /proc are the kernel's, and their text does not say where they lead. */
static int follow(int folder, const char *name, int link, uid_t owner, struct opening how)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	if (!fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC)
		return open_at(folder, name, how.flags, how.mode);
	if (!user_is_trusted(owner) || ++*how.links > MOST_LINKS)
		return -ELOOP;
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return -errno;
	return walk(folder, target, how);
}

/* What is judged is an open descriptor, so nothing can be swapped in afterwards. */
static int step(int folder, const char *name, struct opening how)
{
	int fd = open_at(folder, name, how.flags | O_NOFOLLOW, how.mode), link;
	struct stat file;

	link = fd < 0 ? open_at(folder, name, O_PATH | O_NOFOLLOW, 0) : -1;
	if (link < 0)
		return fd;
	if (!fstat(link, &file) && S_ISLNK(file.st_mode))
		fd = follow(folder, name, link, file.st_uid, how);
	close(link);
	return fd;
}

static int walk(int start, const char *path, struct opening last)
{
	const struct opening inner = { O_PATH | O_DIRECTORY, 0, last.links };
	int fd = open_at(start, *path == '/' ? "/" : ".", inner.flags, 0);
	char *names = text_copy(path), *rest = names;

	while (rest && fd >= 0) {
		const char *name = strsep(&rest, "/");
		int next = step(fd, *name ? name : ".", rest ? inner : last);

		close(fd);
		fd = next;
	}
	free(names);
	return fd;
}

int folder_open_file(const char *path, int flags, mode_t mode)
{
	unsigned links = 0;

	return walk(AT_FDCWD, path, (struct opening){ flags, mode, &links });
}

int folder_open(const char *path)
{
	return folder_open_file(path, O_PATH | O_DIRECTORY, 0);
}

const char *folder_trouble(int status)
{
	return status == -ELOOP ? "the path has another user's symbolic link in it, or a loop" :
				  strerror(-status);
}
