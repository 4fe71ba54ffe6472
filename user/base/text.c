#include "user/base/text.h"

#include "user/base/memory.h"

char *text_copy(const char *text)
{
	return duplicate(text, strlen(text) + 1);
}

char *text_copy_part(const char *text, size_t length)
{
	return memcpy(allocate_array(char, length + 1), text, length);
}

char *text_format(const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);
	text = allocate_array(char, size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_in_list(const char *text, const char *const *list)
{
	for (; *list; list++) {
		size_t i = 0;

		while (text[i] && text[i] == (*list)[i])
			i++;
		if (text[i] == (*list)[i] || (*list)[i] == '*')
			return true;
	}
	return false;
}

const char *text_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *text_make_printable(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* a C1 control, in UTF-8 */
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	return text;
}

const char *text_plural(unsigned long long count)
{
	return count == 1 ? "" : "s";
}

uint64_t text_hash(const char *text, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	while (length--)
		hash = (hash ^ (uint8_t)*text++) * 0x100000001b3ULL;
	return hash;
}

bool text_names_library(const char *path)
{
	const char *suffix = strstr(text_file_name(path), ".so");

	return suffix && (!suffix[3] || suffix[3] == '.');
}
