#include "user/record/host/shebang.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/text.h"

#define BLANKS " \t"

bool shebang_read(int fd, struct shebang *shebang)
{
	char line[sizeof(shebang->interpreter)] = "", *word, *rest;
	size_t length;

	if (pread(fd, line, sizeof(line) - 1, 0) <= 2 || !text_starts_with(line, "#!"))
		return false;
	for (length = strcspn(line, "\n"); strchr(BLANKS, line[length - 1]);)
		length--;
	line[length] = 0;
	word = line + 2 + strspn(line + 2, BLANKS);
	rest = word + strcspn(word, BLANKS);
	snprintf(shebang->interpreter, sizeof(line), "%.*s", (int)(rest - word), word);
	snprintf(shebang->argument, sizeof(line), "%s", rest + strspn(rest, BLANKS));
	return true;
}

bool shebang_read_path(const char *path, struct shebang *shebang)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	bool found = fd >= 0 && shebang_read(fd, shebang);

	if (fd >= 0)
		close(fd);
	return found;
}
