#include "user/view/tui/screen/outline.h"

#include "user/view/tui/screen/paint.h"

#define LEVEL_WIDTH 3

enum stroke {
	STROKE_BLANK,
	STROKE_DOWN,
	STROKE_FORK,
	STROKE_CORNER,
	STROKE_ACROSS,
	STROKE_FOLDED,
};

uint32_t outline_add(struct outline *outline, uint32_t parent)
{
	vec_push(&outline->items, { parent, outline->items.count + 1 });
	return outline->items.count - 1;
}

void outline_finish(struct outline *outline)
{
	struct outline_item *items = outline->items.items;

	for (size_t i = outline->items.count; i--;)
		if (items[i].parent != NO_ITEM && items[i].end > items[items[i].parent].end)
			items[items[i].parent].end = items[i].end;
	outline_lay_out(outline);
}

/* A first child follows its parent. That holds for item 0 too, since NO_ITEM + 1 is 0. */
static bool is_first(const struct outline *outline, uint32_t item)
{
	return outline->items.items[item].parent + 1 == item;
}

void outline_lay_out(struct outline *outline)
{
	outline->rows.count = 0;
	for (uint32_t i = 0; i < outline->items.count;) {
		struct outline_item *item = &outline->items.items[i];

		if (!is_first(outline, i))
			vec_push(&outline->rows, { i, true });
		item->row = outline->rows.count;
		vec_push(&outline->rows, { i });
		i = item->is_folded ? item->end : i + 1;
	}
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->items);
	vec_free(&outline->rows);
}

uint32_t outline_first_child(const struct outline *outline, uint32_t item)
{
	return outline->items.items[item].end > item + 1 ? item + 1 : NO_ITEM;
}

uint32_t outline_next_sibling(const struct outline *outline, uint32_t item)
{
	const struct outline_item *items = outline->items.items;
	uint32_t next = items[item].end;

	return next < outline->items.count && items[next].parent == items[item].parent ? next :
											 NO_ITEM;
}

uint32_t outline_previous_sibling(const struct outline *outline, uint32_t item)
{
	const struct outline_item *items = outline->items.items;
	uint32_t previous = item - 1;

	if (is_first(outline, item))
		return NO_ITEM;
	while (items[previous].parent != items[item].parent)
		previous = items[previous].parent;
	return previous;
}

void outline_fold_below(struct outline *outline, uint32_t item, bool folds, bool is_deep)
{
	struct outline_item *items = outline->items.items;

	items[item].is_folded &= folds;
	for (uint32_t i = item + 1; i < items[item].end; i = is_deep ? i + 1 : items[i].end)
		items[i].is_folded = folds;
}

void outline_reveal(struct outline *outline, uint32_t item)
{
	while ((item = outline->items.items[item].parent) != NO_ITEM)
		outline->items.items[item].is_folded = false;
}

static bool is_branch(const struct outline *outline, uint32_t item)
{
	return outline->items.items[item].parent != NO_ITEM &&
	       (!is_first(outline, item) || outline_next_sibling(outline, item) != NO_ITEM);
}

/* From right to left. */
static byte_vec strokes_of(const struct outline *outline, struct outline_row row)
{
	const struct outline_item *items = outline->items.items;
	byte_vec strokes = { 0 };

	for (uint32_t item = row.item; item != NO_ITEM; item = items[item].parent) {
		bool goes_on = outline_next_sibling(outline, item) != NO_ITEM;
		uint8_t level[LEVEL_WIDTH] = { STROKE_BLANK, goes_on ? STROKE_DOWN : STROKE_BLANK };

		if (item == row.item && row.is_gap) {
			level[1] = STROKE_DOWN;
		} else if (item == row.item) {
			level[0] = STROKE_ACROSS;
			level[1] = goes_on ? STROKE_FORK : STROKE_CORNER;
		}
		if (is_branch(outline, item))
			vec_append(&strokes, level, LEVEL_WIDTH);
	}
	vec_push(&strokes, STROKE_BLANK);
	if (!row.is_gap && items[row.item].is_folded &&
	    outline_first_child(outline, row.item) != NO_ITEM)
		strokes.items[0] = STROKE_FOLDED;
	return strokes;
}

void outline_put_branches(const struct outline *outline, size_t row, struct output *output)
{
	static const char *const signs[][STROKE_FOLDED + 1] = { { " ", "|", "+", "+", "-", ">" },
								{ " ", "│", "├", "└", "─", "▶" } };
	byte_vec strokes = strokes_of(outline, outline->rows.items[row]);
	bool has_unicode = paint_has_unicode();

	while (strokes.count)
		output_text(output, signs[has_unicode][strokes.items[--strokes.count]]);
	vec_free(&strokes);
}

size_t outline_indentation(const struct outline *outline, size_t row)
{
	byte_vec strokes = strokes_of(outline, outline->rows.items[row]);
	size_t width = strokes.count;

	vec_free(&strokes);
	return width;
}
