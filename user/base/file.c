#include "user/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"

/* A traced program that shares a descriptor may have made it non-blocking. */
static bool await_room(int fd)
{
	if (errno != EAGAIN || !(fcntl(fd, F_GETFL) & O_NONBLOCK))
		return false;
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLOUT }, 1, -1)) > 0;
}

int file_write(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (char *)data + done, size - done));

		if (written >= 0)
			done += written;
		else if (!await_room(fd))
			return -errno;
	}
	return 0;
}

int file_read_at(int fd, void *data, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, offset + (off_t)done));

		if (got <= 0)
			return got ? -errno : -ENODATA;
		done += got;
	}
	return 0;
}

int file_read_rest(int fd, byte_vec *bytes)
{
	for (;;) {
		ssize_t got;

		vec_reserve(bytes, bytes->count + 4096);
		got = TEMP_FAILURE_RETRY(
			read(fd, bytes->items + bytes->count, bytes->capacity - bytes->count));
		if (got <= 0)
			return got ? -errno : 0;
		bytes->count += got;
	}
}

int file_open_regular(const char *path)
{
	int place = open(path, O_PATH | O_CLOEXEC), fd = -EINVAL;
	struct stat file;
	char link[32];

	if (place < 0)
		return -errno;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	if (!fstat(place, &file) && S_ISREG(file.st_mode)) {
		fd = open(access(link, F_OK) ? path : link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		fd = fd < 0 ? -errno : fd;
	}
	close(place);
	return fd;
}

char *file_text(const char *format, ...)
{
	byte_vec bytes = { 0 };
	char path[PATH_MAX];
	int fd;

	text_print_arguments(path, format);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (file_read_rest(fd, &bytes))
		vec_free(&bytes);
	else
		vec_push(&bytes, 0);
	close(fd);
	return (char *)bytes.items;
}

const char *file_text_field(const char *text, const char *label)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (text_starts_with(line, label))
			return line + strlen(label) + strspn(line + strlen(label), " \t");
	}
	return NULL;
}
