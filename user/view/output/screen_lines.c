#include "user/view/output/screen_lines.h"

#include <ctype.h>
#include <sys/param.h>

#include "user/base/text.h"
#include "user/view/output/quoting.h"

#define SCREEN_WIDTH 79
#define TIME_WIDTH 8
#define DEEPEST_INDENT 10

void sentence_add(char **text, char *addition)
{
	char *so_far = *text;

	*text = text_format("%s%s", so_far, addition ?: "");
	free(so_far);
	free(addition);
}

static bool is_inside_character(const char *at)
{
	return (*at & 0xc0) == 0x80;
}

/* Never breaks between a number and its unit, before a task's [id], or inside parentheses. */
static bool is_good_break(const char *text, size_t at)
{
	const char *opening = memrchr(text, '(', at);

	return text[at] == ' ' && !isdigit((unsigned char)text[at - 1]) && text[at + 1] != '[' &&
	       !(opening && opening > text && !memchr(opening, ')', text + at - opening));
}

/* How much of a text goes on a line: whole words, if any fits. */
static size_t fitting_part(const char *text, size_t width)
{
	size_t length = width;

	if (strlen(text) <= width)
		return strlen(text);
	while (length && !is_good_break(text, length))
		length--;
	for (length = length ?: width; length > 1 && is_inside_character(text + length);)
		length--;
	return length;
}

void screen_add(text_list *lines, const char *margin, char *text)
{
	char *printable = quoted_copy(text);
	int indent = (int)strlen(margin);

	for (const char *at = printable; *at; at += strspn(at, " ")) {
		size_t length = fitting_part(at, SCREEN_WIDTH - indent);

		length -= length > 1 && at[length - 1] == ' ';
		vec_push(lines, text_format("%*s%.*s", indent, at == printable ? margin : "",
					    (int)length, at));
		at += length;
	}
	free(printable);
	free(text);
}

void screen_add_timed(text_list *lines, unsigned level, const char *time, char *text)
{
	char *margin = text_format("%*s  ", TIME_WIDTH + 2 * (int)MIN(level, DEEPEST_INDENT), time);

	screen_add(lines, margin, text);
	free(margin);
}

void screen_append(text_list *lines, text_list more)
{
	vec_append(lines, more.items, more.count);
	vec_free(&more);
}

void text_list_free(text_list *lines)
{
	vec_each(line, lines)
		free(*line);
	vec_free(lines);
}

void screen_cut(text_list *lines, size_t room)
{
	size_t first = room / 2, cut = lines->count - room + 1;

	for (size_t i = first; i < first + cut; i++)
		free(lines->items[i]);
	lines->items[first] = text_format("     ...  (%zu lines left out)", cut);
	memmove(lines->items + first + 1, lines->items + first + cut,
		(room - first - 1) * sizeof(*lines->items));
	lines->count = room;
}
