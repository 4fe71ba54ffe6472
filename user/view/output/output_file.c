#include "user/view/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/folder.h"
#include "user/store/format.h"

static bool names_a_file(const struct output_style *style)
{
	return style->path && strcmp(style->path, "-") != 0;
}

static bool is_recording(const char *path)
{
	int fd = file_open_regular(path);
	uint32_t version;
	bool found;

	if (fd < 0)
		return false;
	found = file_header_read(fd, &version);
	close(fd);
	return found;
}

static int create(const char *path)
{
	int fd;

	if (is_recording(path))
		return fail(EEXIST,
			    "%s is a recording; give -o another file, and name a recording with -d",
			    path);
	fd = folder_open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0666);
	return fd < 0 ? fail(-fd, "cannot write %s: %s; give -o another file", path,
			     folder_trouble(fd)) :
			fd;
}

int output_file_open(const struct output_style *style)
{
	int fd = names_a_file(style) ? create(style->path) : STDOUT_FILENO;

	if (fd < 0 || !style->refuses_terminal || !isatty(fd))
		return fd;
	return output_file_close(
		style, fd,
		fail(EINVAL, "this format is not for a terminal; give -o FILE, or redirect it"));
}

int output_file_close(const struct output_style *style, int fd, int status)
{
	struct stat file;

	if (!names_a_file(style))
		return status;
	if (close(fd) && !status)
		status = fail_errno("cannot write %s", style->path);
	if (status && !lstat(style->path, &file) && S_ISREG(file.st_mode))
		unlink(style->path);
	return status;
}
