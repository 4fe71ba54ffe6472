#include "user/view/output/html.h"

#include "user/base/vec.h"
#include "user/view/output/colors.h"

#define BEGINNING \
	"<html>\n<head></head>\n<body style='background-color:black;color:white;'>\n<pre>\n"

struct html_page {
	VEC(char) part;
	bool is_begun;
	char sequence[8]; /* a colour, which may straddle two parts */
	size_t sequence_length;
};

static const char *const tags[][2] = {
	{ COLOR_RESET, "</span>" },
	{ COLOR_GREEN, "<span style='color:green'>" },
	{ COLOR_GRAY, "<span style='color:gray'>" },
	{ COLOR_YELLOW, "<span style='color:yellow'>" },
	{ COLOR_RED, "<span style='color:red'>" },
	{ COLOR_BLUE, "<span style='color:blue'>" },
	{ COLOR_MAGENTA, "<span style='color:magenta'>" },
	{ COLOR_CYAN, "<span style='color:cyan'>" },
	{ COLOR_BOLD, "<span style='font-weight:bold'>" },
};

struct html_page *html_begin(void)
{
	return allocate(struct html_page);
}

void html_free(struct html_page *page)
{
	vec_free(&page->part);
	free(page);
}

static void append(struct html_page *page, const char *text)
{
	vec_append(&page->part, text, strlen(text));
}

static void continue_sequence(struct html_page *page, char next)
{
	page->sequence[page->sequence_length++] = next;
	page->sequence[page->sequence_length] = 0;
	if (next != 'm' && page->sequence_length < sizeof(page->sequence) - 1)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (!strcmp(page->sequence, tags[i][0]))
			append(page, tags[i][1]);
	page->sequence_length = 0;
}

const char *html_convert(struct html_page *page, const char *text, size_t *size)
{
	page->part.count = 0;
	append(page, page->is_begun ? "" : BEGINNING);
	page->is_begun = true;
	for (size_t i = 0; i < *size; i++) {
		if (page->sequence_length || text[i] == '\033')
			continue_sequence(page, text[i]);
		else if (text[i] == '<')
			append(page, "&lt;");
		else if (text[i] == '>')
			append(page, "&gt;");
		else if (text[i] == '&')
			append(page, "&amp;");
		else
			vec_push(&page->part, text[i]);
	}
	*size = page->part.count;
	return page->part.items;
}
