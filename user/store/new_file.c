#include "user/store/new_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/folder.h"
#include "user/base/text.h"
#include "user/store/format.h"

#define WAY_OUT "move it away, or name another file with -d"
#define MOST_TRIES 100

struct new_file {
	int fd, folder;
	char *path, *old_path;
	char *interim_name; /* where the file system has no nameless files */
};

static int open_existing(const struct new_file *file, const char *path)
{
	return openat(file->folder, text_file_name(path),
		      O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

/* Sets *is_recording if something at `path` is worth keeping, and fails unless it is ours. */
static int check_replaceable(const struct new_file *file, const char *path, bool *is_recording)
{
	struct stat found;
	uint32_t version;
	int fd;

	*is_recording = false;
	if (fstatat(file->folder, text_file_name(path), &found, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : fail_errno("cannot record to %s", path);
	if (S_ISDIR(found.st_mode))
		return fail(EISDIR, "%s is a directory, but a recording is one file; " WAY_OUT,
			    path);
	/* Whoever made the link would choose which file root replaces. */
	if (S_ISLNK(found.st_mode))
		return fail(ELOOP, "%s is a symbolic link; " WAY_OUT, path);
	if (!S_ISREG(found.st_mode))
		return fail(EINVAL, "%s is not a regular file; name another file with -d", path);
	if (!found.st_size)
		return 0;
	fd = open_existing(file, path);
	if (fd < 0)
		return fail(errno, "cannot tell whether %s is a recording: %s; " WAY_OUT, path,
			    strerror(errno));
	*is_recording = file_header_read(fd, &version);
	close(fd);
	if (!*is_recording)
		return fail(EEXIST, "%s exists and is not a uktrace recording; " WAY_OUT, path);
	return 0;
}

static int check_paths(const struct new_file *file, bool *keeps_old, bool *has_older)
{
	int status = check_replaceable(file, file->path, keeps_old);

	*has_older = false;
	return status || !*keeps_old ? status : check_replaceable(file, file->old_path, has_older);
}

/* Returns 0 or a negative errno. A nameless file gets its name through /proc. */
static int open_nameless(struct new_file *file)
{
	if (file->folder < 0)
		return file->folder;
	if (!access("/proc/self/fd", X_OK))
		file->fd = openat(file->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	for (int i = 0; file->fd < 0 && i < MOST_TRIES && (!i || errno == EEXIST); i++) {
		free(file->interim_name);
		file->interim_name = text_format(".uktrace.%llx", (unsigned long long)clock_now());
		file->fd = openat(file->folder, file->interim_name,
				  O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	}
	return file->fd < 0 ? -errno : 0;
}

static void remove_interim_name(struct new_file *file)
{
	if (file->interim_name && file->fd >= 0)
		unlinkat(file->folder, file->interim_name, 0);
	free(file->interim_name);
	file->interim_name = NULL;
}

static struct new_file *file_in(int folder, const char *path)
{
	struct new_file *file = allocate(struct new_file);

	*file = (struct new_file){ -1, folder, text_copy(path), text_format("%s.old", path) };
	return file;
}

static int hand_over(struct new_file *file, int status, struct new_file **created)
{
	if (status)
		new_file_free(file);
	else
		*created = file;
	return status;
}

int new_file_create_temporary(struct new_file **created)
{
	const char *variable = getenv("TMPDIR"), *path = variable && *variable ? variable : "/tmp";
	struct new_file *file = file_in(folder_open(path), "");
	int status = open_nameless(file);

	if (status)
		fail(-status,
		     "cannot create a temporary file in %s: %s; set TMPDIR to another place", path,
		     folder_trouble(status));
	remove_interim_name(file);
	return hand_over(file, status, created);
}

static int open_for_user(struct new_file *file)
{
	int status = open_nameless(file);
	uid_t user;
	gid_t group;

	if (status)
		return fail(-status, "cannot create %s: %s; name a writable place with -d",
			    file->path, folder_trouble(status));
	if (sudo_user(&user, &group) && fchown(file->fd, user, group))
		notice("cannot give %s to user %u: %s; reading it needs sudo", file->path, user,
		       strerror(errno));
	return 0;
}

int new_file_create(const char *path, struct new_file **created)
{
	char *folder = text_copy(path);
	struct new_file *file = file_in(folder_open(dirname(folder)), path);
	bool keeps_old, has_older;
	int status = 0;

	if (!*text_file_name(path))
		status = fail(EINVAL, "'%s' is not a file's name; name a file with -d", path);
	else if (file->folder >= 0)
		status = check_paths(file, &keeps_old, &has_older);
	free(folder);
	return hand_over(file, status ?: open_for_user(file), created);
}

int new_file_create_beside(const struct new_file *other, struct new_file **created)
{
	int folder = fcntl(other->folder, F_DUPFD_CLOEXEC, 3);
	struct new_file *file = file_in(folder < 0 ? -errno : folder, other->path);

	return hand_over(file, open_for_user(file), created);
}

int new_file_fd(const struct new_file *file)
{
	return file->fd;
}

const char *new_file_path(const struct new_file *file)
{
	return file->path;
}

/* These return false with errno set, which is EEXIST if the name is taken. */
static bool move_to_unused(int folder, const char *from, const char *to)
{
	if (!renameat2(folder, from, folder, to, RENAME_NOREPLACE))
		return true;
	return errno == EINVAL && !linkat(folder, from, folder, to, 0) &&
	       !unlinkat(folder, from, 0);
}

static bool give_name(struct new_file *file, const char *name)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (!file->interim_name)
		return !linkat(AT_FDCWD, link, file->folder, name, AT_SYMLINK_FOLLOW);
	if (!move_to_unused(file->folder, file->interim_name, name))
		return false;
	free(file->interim_name);
	file->interim_name = NULL;
	return true;
}

int new_file_replace(struct new_file *file)
{
	const char *name = text_file_name(file->path), *old_name = text_file_name(file->old_path);
	bool keeps_old, has_older;
	int status = check_paths(file, &keeps_old, &has_older);

	if (status)
		return status;
	if (keeps_old && renameat(file->folder, name, file->folder, old_name))
		return fail(errno, "cannot rename %s to %s: %s; name another file with -d",
			    file->path, file->old_path, strerror(errno));
	if ((!unlinkat(file->folder, name, 0) || errno == ENOENT) && give_name(file, name))
		return 0;
	status = fail_errno("cannot create %s", file->path);
	if (keeps_old)
		renameat(file->folder, old_name, file->folder, name);
	return status;
}

static unsigned long highest_number(const struct new_file *file)
{
	int fd = openat(file->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	char *prefix = text_format("%s.", text_file_name(file->path)), *end;
	unsigned long highest = 0;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		unsigned long number;

		if (!text_starts_with(entry->d_name, prefix))
			continue;
		number = strtoul(entry->d_name + strlen(prefix), &end, 10);
		if (!*end && number > highest && number < UINT32_MAX)
			highest = number;
	}
	if (folder)
		closedir(folder);
	free(prefix);
	return highest;
}

/* Gives a number to the file called `from`, or for NULL to the new one. Returns its path. */
static char *give_number(struct new_file *file, const char *from)
{
	for (unsigned long number = highest_number(file) + 1;; number++) {
		char *path = text_format("%s.%lu", file->path, number);
		const char *name = text_file_name(path);
		int status;

		if (from ? move_to_unused(file->folder, from, name) : give_name(file, name))
			return path;
		status = fail_errno("cannot create %s", path);
		free(path);
		if (status != -EEXIST)
			return NULL;
	}
}

int new_file_add_numbered(struct new_file *file)
{
	char *path = give_number(file, NULL);

	if (!path)
		return -EIO;
	free(file->path);
	file->path = path;
	return 0;
}

static bool is_being_written(const struct new_file *file)
{
	int fd = open_existing(file, file->path);
	bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return is_locked;
}

int new_file_join(struct new_file *file)
{
	bool keeps_old, has_older;
	int status = check_paths(file, &keeps_old, &has_older);
	char *moved;

	flock(file->fd, LOCK_EX | LOCK_NB);
	if (status || is_being_written(file))
		return new_file_add_numbered(file);
	if (!has_older)
		return new_file_replace(file);
	moved = give_number(file, text_file_name(file->old_path));
	status = moved ? new_file_replace(file) : -EIO;
	free(moved);
	return status;
}

void new_file_free(struct new_file *file)
{
	if (!file)
		return;
	remove_interim_name(file);
	if (file->fd >= 0)
		close(file->fd);
	if (file->folder >= 0)
		close(file->folder);
	free(file->path);
	free(file->old_path);
	free(file);
}
