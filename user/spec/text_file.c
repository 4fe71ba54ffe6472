#include "user/spec/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

static int read_text(const char *path, byte_vec *bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int status = fd < 0 ? -errno : file_read_rest(fd, bytes);

	if (fd >= 0)
		close(fd);
	vec_push(bytes, 0);
	if (status)
		return fail(-status, "cannot read %s: %s", path, strerror(-status));
	if (strlen((char *)bytes->items) < bytes->count - 1)
		return fail(EINVAL, "%s is not plain text, or is in UTF-16; save it as UTF-8",
			    path);
	return 0;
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

int text_file_each_line(const char *path, line_taker *take, void *context)
{
	byte_vec bytes = { 0 };
	int status = read_text(path, &bytes);
	char *rest = (char *)bytes.items;

	if (text_starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; *rest && !status; number++) {
		char *line = cut_line(&rest), *place;

		if (!*line || *line == '#')
			continue;
		place = text_format("%s:%zu", path, number);
		status = take(context, line, place);
		free(place);
	}
	vec_free(&bytes);
	return status;
}
