/* Puts text on the screen, whatever bytes it holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum paint_style {
	PAINT_PLAIN,
	PAINT_INVERSE,
	PAINT_TITLE,
};

/* A part of one row, which is padded with blanks. What lies outside the screen is left out. */
struct brush {
	int row, column, width;
	enum paint_style style;
	size_t fixed, skipped; /* leading columns that never scroll; those scrolled out next */
	bool has_colors; /* the text is from an output, and its escape sequences are our own */
	const char *highlight; /* or NULL */
};

/* What the terminal cannot show becomes \xNN. The text ends at a newline if it has colours. */
void paint(struct brush brush, const char *text);

/* How many columns plain text takes. */
size_t paint_width(const char *text);

/* Whether the terminal takes UTF-8. */
bool paint_has_unicode(void);

int paint_rows(void);
int paint_columns(void);
