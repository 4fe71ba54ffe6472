#include "user/view/tui/screen/fold_tree.h"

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

uint32_t fold_tree_add(struct fold_tree *tree, uint32_t parent)
{
	vec_push(&tree->items, { parent, tree->items.count + 1 });
	return tree->items.count - 1;
}

void fold_tree_finish(struct fold_tree *tree)
{
	struct fold_tree_item *items = tree->items.items;

	for (size_t i = tree->items.count; i--;)
		if (items[i].parent != NO_ITEM && items[i].end > items[items[i].parent].end)
			items[items[i].parent].end = items[i].end;
	fold_tree_lay_out(tree);
}

/* A first child follows its parent. That holds for item 0 too, since NO_ITEM + 1 is 0. */
static bool is_first(const struct fold_tree *tree, uint32_t item)
{
	return tree->items.items[item].parent + 1 == item;
}

void fold_tree_lay_out(struct fold_tree *tree)
{
	tree->rows.count = 0;
	for (uint32_t i = 0; i < tree->items.count;) {
		struct fold_tree_item *item = &tree->items.items[i];

		if (!is_first(tree, i))
			vec_push(&tree->rows, { i, true });
		item->row = tree->rows.count;
		vec_push(&tree->rows, { i });
		i = item->is_folded ? item->end : i + 1;
	}
}

void fold_tree_free(struct fold_tree *tree)
{
	vec_free(&tree->items);
	vec_free(&tree->rows);
}

uint32_t fold_tree_first_child(const struct fold_tree *tree, uint32_t item)
{
	return tree->items.items[item].end > item + 1 ? item + 1 : NO_ITEM;
}

uint32_t fold_tree_next_sibling(const struct fold_tree *tree, uint32_t item)
{
	const struct fold_tree_item *items = tree->items.items;
	uint32_t next = items[item].end;

	return next < tree->items.count && items[next].parent == items[item].parent ? next :
										      NO_ITEM;
}

uint32_t fold_tree_previous_sibling(const struct fold_tree *tree, uint32_t item)
{
	const struct fold_tree_item *items = tree->items.items;
	uint32_t previous = item - 1;

	if (is_first(tree, item))
		return NO_ITEM;
	while (items[previous].parent != items[item].parent)
		previous = items[previous].parent;
	return previous;
}

void fold_tree_fold_below(struct fold_tree *tree, uint32_t item, bool folds, bool is_deep)
{
	struct fold_tree_item *items = tree->items.items;

	items[item].is_folded &= folds;
	for (uint32_t i = item + 1; i < items[item].end; i = is_deep ? i + 1 : items[i].end)
		items[i].is_folded = folds;
}

void fold_tree_reveal(struct fold_tree *tree, uint32_t item)
{
	while ((item = tree->items.items[item].parent) != NO_ITEM)
		tree->items.items[item].is_folded = false;
}

static bool is_branch(const struct fold_tree *tree, uint32_t item)
{
	return tree->items.items[item].parent != NO_ITEM &&
	       (!is_first(tree, item) || fold_tree_next_sibling(tree, item) != NO_ITEM);
}

/* From right to left. */
static byte_vec strokes_of(const struct fold_tree *tree, struct fold_tree_row row)
{
	const struct fold_tree_item *items = tree->items.items;
	byte_vec strokes = { 0 };

	for (uint32_t item = row.item; item != NO_ITEM; item = items[item].parent) {
		bool goes_on = fold_tree_next_sibling(tree, item) != NO_ITEM;
		uint8_t level[LEVEL_WIDTH] = { STROKE_BLANK, goes_on ? STROKE_DOWN : STROKE_BLANK };

		if (item == row.item && row.is_gap) {
			level[1] = STROKE_DOWN;
		} else if (item == row.item) {
			level[0] = STROKE_ACROSS;
			level[1] = goes_on ? STROKE_FORK : STROKE_CORNER;
		}
		if (is_branch(tree, item))
			vec_append(&strokes, level, LEVEL_WIDTH);
	}
	vec_push(&strokes, STROKE_BLANK);
	if (!row.is_gap && items[row.item].is_folded &&
	    fold_tree_first_child(tree, row.item) != NO_ITEM)
		strokes.items[0] = STROKE_FOLDED;
	return strokes;
}

void fold_tree_put_branches(const struct fold_tree *tree, size_t row, struct output *output)
{
	static const char *const signs[][STROKE_FOLDED + 1] = { { " ", "|", "+", "+", "-", ">" },
								{ " ", "│", "├", "└", "─", "▶" } };
	byte_vec strokes = strokes_of(tree, tree->rows.items[row]);
	bool has_unicode = paint_has_unicode();

	while (strokes.count)
		output_text(output, signs[has_unicode][strokes.items[--strokes.count]]);
	vec_free(&strokes);
}

size_t fold_tree_indentation(const struct fold_tree *tree, size_t row)
{
	byte_vec strokes = strokes_of(tree, tree->rows.items[row]);
	size_t width = strokes.count;

	vec_free(&strokes);
	return width;
}
