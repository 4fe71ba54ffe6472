#include "user/record/host/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"

#define USUAL_PLACE "/sys/kernel/tracing"

static int open_mounted(void)
{
	int root = open(USUAL_PLACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (root < 0 || (!fstatfs(root, &system) && system.f_type == TRACEFS_MAGIC))
		return root;
	close(root);
	return -1;
}

/* A mount that is attached nowhere, and ends with its last descriptor. */
static int open_detached(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -errno;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		root = -errno;
	close(context);
	return root;
}

int tracefs_open(void)
{
	int root = open_mounted();

	if (root < 0)
		root = open_detached();
	if (root == -ENODEV)
		return fail(ENODEV, "this kernel has no tracefs");
	if (root < 0)
		return fail(-root, "cannot use tracefs (%s); run uktrace with sudo",
			    strerror(-root));
	return root;
}

char *tracefs_read(int folder, const char *format, ...)
{
	byte_vec text = { 0 };
	char name[PATH_MAX];
	int fd, status;

	text_print_arguments(name, format);
	fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	status = file_read_rest(fd, &text);
	close(fd);
	vec_push(&text, 0);
	if (status) {
		vec_free(&text);
		errno = -status;
	}
	return (char *)text.items;
}

int tracefs_write(int folder, const char *name, const char *text)
{
	int fd = openat(folder, name, O_WRONLY | O_TRUNC | O_CLOEXEC), status;

	if (fd < 0)
		return -errno;
	status = file_write(fd, text, strlen(text));
	close(fd);
	return status;
}
