#include "user/view/tui/pane.h"

#include <sys/param.h>

#include "user/base/text.h"
#include "user/view/tui/screen/curses.h"
#include "user/view/tui/screen/paint.h"

#define GUTTER 1
#define SIDESTEP 8
#define NARROWEST 12 /* with less room for names, the figures scroll too */

/* In a window of one or two rows, the title is dropped first, and then the status line. */
size_t pane_height(void)
{
	return MAX(paint_rows() - 2, 1);
}

static void step(struct pane *pane, bool is_down, size_t distance)
{
	if (is_down)
		pane->cursor += MIN(distance, pane->count - 1 - pane->cursor);
	else
		pane->cursor -= MIN(distance, pane->cursor);
	if (pane->kind->is_gap && pane->kind->is_gap(pane, pane->cursor))
		pane->cursor += is_down ? 1 : -1;
}

static void turn_page(struct pane *pane, bool is_down)
{
	size_t height = pane_height();

	if (is_down && pane->top + height < pane->count)
		pane->top += height;
	else if (!is_down)
		pane->top -= MIN(height, pane->top);
	step(pane, is_down, height);
}

bool pane_take_key(struct pane *pane, int key)
{
	if (!pane->count)
		return false;
	if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
		step(pane, key == KEY_DOWN || key == 'j', 1);
	else if (key == KEY_NPAGE || key == ' ' || key == CONTROL('F'))
		turn_page(pane, true);
	else if (key == KEY_PPAGE || key == CONTROL('B'))
		turn_page(pane, false);
	else if (key == KEY_HOME || key == KEY_END)
		step(pane, key == KEY_END, pane->count);
	else if (key == KEY_RIGHT)
		pane->shift += SIDESTEP;
	else if (key == KEY_LEFT)
		pane->shift -= MIN(SIDESTEP, pane->shift);
	else if (key == 'z')
		pane_center(pane);
	else
		return false;
	return true;
}

void pane_show_cursor(struct pane *pane)
{
	size_t height = pane_height();

	if (pane->count <= height)
		pane->top = 0;
	if (pane->cursor < pane->top)
		pane->top = pane->cursor;
	if (pane->cursor >= pane->top + height)
		pane->top = pane->cursor + 1 - height;
}

uint32_t pane_function(struct pane *pane)
{
	return pane->kind->function && pane->count ? pane->kind->function(pane) : NO_FUNCTION;
}

void pane_center(struct pane *pane)
{
	pane->top = pane->cursor - MIN(pane->cursor, pane_height() / 2);
}

void pane_jump(struct pane *pane, size_t row)
{
	pane->cursor = row;
	if (row < pane->top || row >= pane->top + pane_height())
		pane_center(pane);
}

size_t pane_search(struct pane *pane, struct haystack haystack, const char *text,
		   enum search_direction direction)
{
	index_vec matches = { 0 };
	size_t rank = 0, found = SIZE_MAX;

	for (size_t item = 0; item < haystack.count; item++) {
		if (!strstr(haystack.text_of(pane, item) ?: "", text))
			continue;
		vec_push(&matches, item);
		rank += item < haystack.current + (direction == SEARCH_NEXT);
	}
	if (matches.count) {
		rank = (rank + matches.count - (direction == SEARCH_PREVIOUS)) % matches.count;
		found = matches.items[rank];
		browser_say(pane->browser, "match %zu of %zu for \"%s\"; < and > go to the others",
			    rank + 1, matches.count, text);
	} else {
		browser_say(pane->browser, "nothing matches \"%s\"", text);
	}
	vec_free(&matches);
	return found;
}

static const char *text_of_row(struct pane *pane, size_t row)
{
	pane->kind->put_row(pane, row, pane->browser->text);
	return output_take(pane->browser->text, NULL);
}

void pane_find(struct pane *pane, const char *text, enum search_direction direction)
{
	struct haystack rows = { pane->count, pane->cursor,
				 pane->kind->search_text ?: text_of_row };
	size_t row;

	if (pane->kind->find) {
		pane->kind->find(pane, text, direction);
		return;
	}
	row = pane_search(pane, rows, text, direction);
	if (row != SIZE_MAX)
		pane_jump(pane, row);
}

void pane_put_titles(const struct pane *pane, struct output *output, const char *separator,
		     unsigned marked)
{
	for (column_set left = pane->columns; left; left &= left - 1) {
		unsigned column = __builtin_ctz(left);
		char *title = text_format("%s%s", separator, pane->table[column].title);

		for (char *letter = title; *letter; letter++)
			*letter = (char)(*letter >= 'a' && *letter <= 'z' ? *letter - 'a' + 'A' :
									    *letter);
		if (column == marked)
			title[strspn(title, " ") - 1] = '*';
		output_text(output, title);
		free(title);
	}
}

/* Gives the title, and how many columns stay in place. */
static const char *title_of(struct pane *pane, size_t *fixed)
{
	char *title, *tab;

	pane->kind->put_title(pane, pane->browser->text);
	title = output_take(pane->browser->text, NULL);
	tab = strchr(title, '\t');
	*fixed = tab && tab - title + GUTTER + NARROWEST <= paint_columns() ? tab - title : 0;
	if (tab)
		memmove(tab, tab + 1, strlen(tab));
	return title;
}

bool pane_hides_names(struct pane *pane)
{
	const char *title;

	pane->kind->put_title(pane, pane->browser->text);
	title = output_take(pane->browser->text, NULL);
	return pane->columns &&
	       strcspn(title, "\t") + GUTTER + NARROWEST > paint_columns() + pane->shift;
}

void pane_follow_indentation(struct pane *pane)
{
	size_t fixed, room, indentation;

	if (!pane->kind->indentation || !pane->count)
		return;
	title_of(pane, &fixed);
	room = MAX(paint_columns() - GUTTER - (int)fixed, 1);
	indentation = pane->kind->indentation(pane);
	if (room < NARROWEST || (pane->columns && !fixed))
		return;
	if (indentation <= room / 2)
		pane->shift = indentation > pane->shift ? pane->shift : 0;
	else if (indentation <= pane->shift || indentation > pane->shift + room * 2 / 3)
		pane->shift = indentation - room / 3;
}

void pane_draw(struct pane *pane)
{
	struct brush brush = { 0, GUTTER, paint_columns() - GUTTER, PAINT_TITLE };
	const char *title = title_of(pane, &brush.fixed);

	if (paint_rows() > 2) {
		brush.skipped = brush.fixed || !pane->columns ? 0 : pane->shift;
		paint((struct brush){ 0, 0, GUTTER, PAINT_TITLE }, "");
		paint(brush, title);
		brush.row++;
	}
	brush.skipped = pane->shift;
	brush.has_colors = true;
	brush.highlight = pane->browser->search;
	for (size_t row = pane->top; row < pane->top + pane_height(); row++, brush.row++) {
		bool is_current = row == pane->cursor && pane->count;

		brush.style = is_current ? PAINT_INVERSE : PAINT_PLAIN;
		paint((struct brush){ brush.row, 0, GUTTER, brush.style }, is_current ? ">" : "");
		paint(brush, row < pane->count ? text_of_row(pane, row) : "");
	}
}

void pane_free(struct pane *pane)
{
	if (pane && pane->kind->release)
		pane->kind->release(pane);
	free(pane);
}
