#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/import/importer.h"

#define LONGEST_LINE (8 << 20) /* Linux allows a command line of 6 MiB */
#define BYTES_A_UNIT 8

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

char *old_line_next(struct importer *importer, struct scanner *text)
{
	size_t room = MIN(scan_left(text), LONGEST_LINE + 1);
	const uint8_t *start = text->at, *end;

	if (!room || importer->refusal)
		return NULL;
	end = memchr(start, '\n', room) ?: start + room;
	if (end - start > LONGEST_LINE) {
		importer_refuse(importer, "a line of more than 8 MiB");
		return NULL;
	}
	text->at = end + (end < text->end);
	/* A file may be read any number of times, and that must end too. */
	importer_spend(importer, (ITEM_COST + end - start) / BYTES_A_UNIT);
	return text_copy_part((const char *)start, end - start);
}

void old_lines_each(struct importer *importer, struct scanner text, old_line_taker *take,
		    void *context)
{
	for (char *line; (line = old_line_next(importer, &text)); free(line))
		take(importer, context, line);
}

bool old_file_each_line(struct importer *importer, const char *folder, const char *name,
			old_line_taker *take, void *context)
{
	struct scanner text = old_file_map(folder, name);

	old_lines_each(importer, text, take, context);
	old_file_unmap(text);
	return text.at;
}
