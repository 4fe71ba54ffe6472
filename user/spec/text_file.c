#include "user/spec/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/bytes.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define MEBIBYTE ((size_t)1 << 20)

/* The file may be a pipe or a device that never ends. */
static int read_bounded(int fd, const char *path, size_t most_mebibytes, byte_vec *bytes)
{
	for (;;) {
		ssize_t size;

		vec_reserve(bytes, bytes->count + MEBIBYTE);
		size = read(fd, bytes->items + bytes->count, MEBIBYTE);
		if (size < 0 && errno == EINTR)
			continue;
		if (size <= 0)
			return size ? fail_errno("cannot read %s", path) : 0;
		if (memchr(bytes->items + bytes->count, 0, size))
			return fail(EINVAL,
				    "%s is not plain text, or is in UTF-16; save it as UTF-8",
				    path);
		bytes->count += size;
		if (bytes->count > most_mebibytes * MEBIBYTE)
			return fail(EFBIG,
				    "%s is past the limit of %zu MiB for such a file; shorten it",
				    path, most_mebibytes);
	}
}

static int read_text(const char *path, size_t most_mebibytes, byte_vec *bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int status = fd < 0 ? fail_errno("cannot read %s", path) :
			      read_bounded(fd, path, most_mebibytes, bytes);

	if (fd >= 0)
		close(fd);
	vec_push(bytes, 0);
	return status;
}

/* Ends the line at *rest with a NUL, and moves *rest to the next. */
static char *cut_line(char **rest)
{
	char *line = *rest + strspn(*rest, BLANKS), *end = line + strcspn(line, "\r\n");

	*rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != 0);
	while (end > line && strchr(BLANKS, end[-1]))
		end--;
	*end = 0;
	return line;
}

int text_file_each_line(const char *path, size_t most_mebibytes, line_taker *take, void *context)
{
	byte_vec bytes = { 0 };
	int status = read_text(path, most_mebibytes, &bytes);
	char *rest = (char *)bytes.items;

	if (text_starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; *rest && !status; number++) {
		char *line = cut_line(&rest), *place;

		if (!*line || *line == '#')
			continue;
		place = text_format("%s:%zu", path, number);
		status = strlen(line) > MEBIBYTE ?
				 fail(EFBIG, "%s: the line is past the limit of 1 MiB; shorten it",
				      place) :
				 take(context, line, place);
		free(place);
	}
	vec_free(&bytes);
	return status;
}
