#include "user/base/error.h"

#include <errno.h>
#include <string.h>

#include "user/base/progress.h"
#include "user/base/text.h"

#define LINE_SIZE 2048

static __thread char description[LINE_SIZE];

int fail(int code, const char *format, ...)
{
	char text[LINE_SIZE]; /* an argument may be the previous description */

	text_print_arguments(text, format);
	memcpy(description, text, sizeof(description));
	return -code;
}

int fail_errno(const char *format, ...)
{
	int code = errno ?: EIO;
	char text[LINE_SIZE];

	text_print_arguments(text, format);
	return fail(code, "%s: %s", text, strerror(code));
}

const char *failure(void)
{
	return description;
}

void notice(const char *format, ...)
{
	char text[LINE_SIZE];

	text_print_arguments(text, format);
	progress_clear();
	fprintf(stderr, "uktrace: %s\n", text_make_printable(text));
}
