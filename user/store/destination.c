#include "user/store/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/store/format.h"

#define WAY_OUT "move it away, or name another file with -d"

struct destination {
	int fd;
	char *path, *old_path; /* NULL if there is nothing to commit */
	char *interim_path; /* where the file system has no nameless files */
};

/* Sets *is_recording if something at `path` is worth keeping, and fails unless it is ours. */
static int check_replaceable(const char *path, bool *is_recording)
{
	struct stat file;
	uint32_t version;
	int fd;

	*is_recording = false;
	if (lstat(path, &file))
		return errno == ENOENT ? 0 : fail_errno("cannot record to %s", path);
	if (S_ISDIR(file.st_mode))
		return fail(EISDIR, "%s is a directory, but a recording is one file; " WAY_OUT,
			    path);
	/* Whoever made the link would choose which file root replaces. */
	if (S_ISLNK(file.st_mode))
		return fail(ELOOP, "%s is a symbolic link; " WAY_OUT, path);
	if (!S_ISREG(file.st_mode))
		return fail(EINVAL, "%s is not a regular file; name another file with -d", path);
	if (!file.st_size)
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return fail(errno, "cannot tell whether %s is a recording: %s; " WAY_OUT, path,
			    strerror(errno));
	*is_recording = file_header_read(fd, &version);
	close(fd);
	if (!*is_recording)
		return fail(EEXIST, "%s exists and is not a uktrace recording; " WAY_OUT, path);
	return 0;
}

static int check_paths(const struct destination *destination, bool *keeps_old)
{
	int status = check_replaceable(destination->path, keeps_old);
	bool has_older;

	return status || !*keeps_old ? status :
				       check_replaceable(destination->old_path, &has_older);
}

/* Returns false with errno set. A nameless file gets its name through /proc. */
static bool create_in(struct destination *destination, const char *directory)
{
	if (!access("/proc/self/fd", X_OK))
		destination->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (destination->fd >= 0)
		return true;
	destination->interim_path = text_format("%s/.uktrace.XXXXXX", directory);
	destination->fd = mkostemp(destination->interim_path, O_CLOEXEC);
	return destination->fd >= 0;
}

static void remove_interim_name(struct destination *destination)
{
	if (destination->interim_path && destination->fd >= 0)
		unlink(destination->interim_path);
	free(destination->interim_path);
	destination->interim_path = NULL;
}

static int prepare_temporary(struct destination *destination)
{
	const char *directory = getenv("TMPDIR");

	if (!directory || !*directory)
		directory = "/tmp";
	if (!create_in(destination, directory))
		return fail(errno,
			    "cannot create a temporary file in %s: %s; set TMPDIR to another place",
			    directory, strerror(errno));
	remove_interim_name(destination);
	return 0;
}

static bool id_from_environment(const char *variable, unsigned *id)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || !*text)
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

static void give_to_sudo_user(const struct destination *destination)
{
	unsigned user, group;

	if (geteuid() || !id_from_environment("SUDO_UID", &user) ||
	    !id_from_environment("SUDO_GID", &group))
		return;
	if (fchown(destination->fd, user, group))
		notice("cannot give %s to user %u: %s; reading it needs sudo", destination->path,
		       user, strerror(errno));
}

static int prepare_named(struct destination *destination, const char *path)
{
	char *directory = text_copy(path);
	bool keeps_old;
	int status;

	destination->path = text_copy(path);
	destination->old_path = text_format("%s.old", path);
	status = check_paths(destination, &keeps_old);
	if (!status && !*text_file_name(path))
		status = fail(EINVAL, "'%s' is not a file's name; name a file with -d", path);
	if (!status && !create_in(destination, dirname(directory)))
		status = fail(errno, "cannot create %s: %s; name a writable place with -d", path,
			      strerror(errno));
	if (!status)
		give_to_sudo_user(destination);
	free(directory);
	return status;
}

static bool is_null_device(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 3);
}

static int prepare_null(struct destination *destination, const char *path)
{
	destination->fd = open(path, O_RDWR | O_CLOEXEC);
	return destination->fd < 0 ? fail_errno("cannot open %s", path) : 0;
}

int destination_prepare(const char *path, struct destination **prepared)
{
	struct destination *destination = allocate(struct destination);
	int status;

	destination->fd = -1;
	if (!path)
		status = prepare_temporary(destination);
	else if (is_null_device(path))
		status = prepare_null(destination, path);
	else
		status = prepare_named(destination, path);
	if (status)
		destination_free(destination);
	else
		*prepared = destination;
	return status;
}

int destination_fd(const struct destination *destination)
{
	return destination->fd;
}

/* Returns false with errno set. */
static bool give_name(struct destination *destination)
{
	char link[32];

	if (destination->interim_path)
		return !rename(destination->interim_path, destination->path);
	if (unlink(destination->path) && errno != ENOENT)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", destination->fd);
	return !linkat(AT_FDCWD, link, AT_FDCWD, destination->path, AT_SYMLINK_FOLLOW);
}

static void forget_paths(struct destination *destination)
{
	free(destination->path);
	free(destination->old_path);
	free(destination->interim_path);
	*destination = (struct destination){ .fd = destination->fd };
}

int destination_commit(struct destination *destination)
{
	bool keeps_old;
	int status;

	if (!destination->path)
		return 0;
	status = check_paths(destination, &keeps_old);
	if (status)
		return status;
	if (keeps_old && rename(destination->path, destination->old_path))
		return fail(errno, "cannot rename %s to %s: %s; name another file with -d",
			    destination->path, destination->old_path, strerror(errno));
	if (!give_name(destination)) {
		status = fail_errno("cannot create %s", destination->path);
		if (keeps_old)
			rename(destination->old_path, destination->path);
		return status;
	}
	forget_paths(destination);
	return 0;
}

void destination_free(struct destination *destination)
{
	if (!destination)
		return;
	remove_interim_name(destination);
	forget_paths(destination);
	if (destination->fd >= 0)
		close(destination->fd);
	free(destination);
}
