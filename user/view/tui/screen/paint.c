#include "user/view/tui/screen/paint.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wctype.h>

#include "user/view/tui/screen/curses.h"

#define BOLD 1
#define FIRST_COLOR 30
#define FIRST_BRIGHT_COLOR 90

/* One character, or a byte that is part of none that can be shown. */
struct glyph {
	wchar_t character; /* 0 for such a byte */
	size_t size;
	int width;
};

struct pen {
	struct brush brush;
	size_t position; /* in the text's columns */
	int used; /* of the screen's */
	bool has_skipped_text;
	attr_t attributes;
	short pair;
};

bool paint_has_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

int paint_rows(void)
{
	return LINES;
}

int paint_columns(void)
{
	return COLS;
}

/* Of the characters without a width only accents pass; others hide or reorder what follows. */
static struct glyph glyph_at(const char *text)
{
	static const struct glyph escaped = { 0, 1, sizeof("\\x00") - 1 };
	struct glyph glyph = { 0 };

	if (*text >= ' ' && *text <= '~')
		return (struct glyph){ (wchar_t)*text, 1, 1 };
	glyph.size = mbrtowc(&glyph.character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){ 0 });
	if (glyph.size > MB_LEN_MAX || !iswprint(glyph.character))
		return escaped;
	glyph.width = wcwidth(glyph.character);
	if (glyph.width > 0 || (!glyph.width && iswctype(glyph.character, wctype("combining"))))
		return glyph;
	return escaped;
}

size_t paint_width(const char *text)
{
	size_t width = 0;

	for (struct glyph glyph; *text; text += glyph.size) {
		glyph = glyph_at(text);
		width += glyph.width;
	}
	return width;
}

/* A `<` or a `>` stands for a character that an edge cuts, and a `<` for text that is skipped. */
static void put_character(struct pen *pen, wchar_t character, int width)
{
	size_t start = pen->position, edge = pen->brush.fixed + pen->brush.skipped;

	pen->position += width;
	if (pen->brush.skipped && start >= pen->brush.fixed && start <= edge) {
		pen->has_skipped_text |= character != ' ';
		if (pen->position <= edge)
			return;
		for (; pen->position > edge && pen->used < pen->brush.width; edge++, pen->used++)
			addch(pen->has_skipped_text ? '<' : ' ');
		pen->has_skipped_text = false;
		return;
	}
	if (pen->used >= pen->brush.width)
		return;
	if (pen->used + width > pen->brush.width) {
		character = '>';
		width = 1;
	}
	addnwstr(&character, 1);
	pen->used += width;
}

static void put_glyph(struct pen *pen, struct glyph glyph, const char *text)
{
	char escape[8];

	if (glyph.character) {
		put_character(pen, glyph.character, glyph.width);
		return;
	}
	snprintf(escape, sizeof(escape), "\\x%02x", (unsigned char)*text);
	for (const char *letter = escape; *letter; letter++)
		put_character(pen, (wchar_t)*letter, 1);
}

/* Takes one of output.h's colours, and returns what follows it; or NULL. */
static const char *take_color(struct pen *pen, const char *text)
{
	unsigned long code;
	char *end;

	if (!pen->brush.has_colors || text[0] != '\033' || text[1] != '[')
		return NULL;
	code = strtoul(text + 2, &end, 10);
	if (*end != 'm')
		return NULL;
	pen->attributes = code == BOLD ? A_BOLD : A_NORMAL;
	pen->pair = 0;
	if (code - FIRST_COLOR < 8)
		pen->pair = (short)(1 + code - FIRST_COLOR);
	else if (code - FIRST_BRIGHT_COLOR < 8)
		pen->pair = (short)(9 + code - FIRST_BRIGHT_COLOR);
	return end + 1;
}

static void set_attributes(const struct pen *pen, bool is_highlighted)
{
	static const attr_t styles[] = { [PAINT_PLAIN] = A_NORMAL,
					 [PAINT_INVERSE] = A_REVERSE,
					 [PAINT_TITLE] = A_REVERSE | A_BOLD };
	bool is_colored = pen->brush.style == PAINT_PLAIN && pen->pair < COLOR_PAIRS;

	attr_set(styles[pen->brush.style] | pen->attributes |
			 (is_highlighted ? A_BOLD | A_UNDERLINE : 0),
		 is_colored ? pen->pair : 0, NULL);
}

void paint(struct brush brush, const char *text)
{
	size_t wanted = brush.highlight ? strlen(brush.highlight) : 0;
	const char *highlighted = text, *next;
	struct pen pen = { brush };

	pen.brush.width = MIN(brush.width, COLS - brush.column);
	if (move(brush.row, brush.column) == ERR)
		return;
	while (*text && !(brush.has_colors && *text == '\n') && pen.used < pen.brush.width) {
		struct glyph glyph;

		next = take_color(&pen, text);
		if (next) {
			text = next;
			continue;
		}
		if (wanted && !strncmp(text, brush.highlight, wanted))
			highlighted = text + wanted;
		glyph = glyph_at(text);
		set_attributes(&pen, text < highlighted);
		put_glyph(&pen, glyph, text);
		text += glyph.size;
	}
	set_attributes(&(struct pen){ brush }, false);
	for (; pen.used < pen.brush.width; pen.used++)
		addch(pen.has_skipped_text && pen.used == (int)brush.fixed ? '<' : ' ');
	attr_set(A_NORMAL, 0, NULL);
}
