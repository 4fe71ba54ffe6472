#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/import/importer.h"

struct scanner old_file_map(const char *folder, const char *name)
{
	char *path = text_format("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	void *bytes = MAP_FAILED;
	struct stat file;

	free(path);
	if (fd < 0)
		return scanner_over(NULL, 0);
	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return bytes == MAP_FAILED ? scanner_over(NULL, 0) : scanner_over(bytes, file.st_size);
}

void old_file_unmap(struct scanner whole)
{
	if (whole.at)
		munmap((void *)whole.at, scan_left(&whole));
}

void old_lines_each(struct importer *importer, struct scanner text, old_line_taker *take,
		    void *context)
{
	while (scan_left(&text)) {
		const uint8_t *end = memchr(text.at, '\n', scan_left(&text)) ?: text.end;
		char *line = text_copy_part((const char *)text.at, end - text.at);

		text.at = end + (end < text.end);
		take(importer, context, line);
		free(line);
	}
}

bool old_file_each_line(struct importer *importer, const char *folder, const char *name,
			old_line_taker *take, void *context)
{
	struct scanner text = old_file_map(folder, name);

	old_lines_each(importer, text, take, context);
	old_file_unmap(text);
	return text.at;
}
