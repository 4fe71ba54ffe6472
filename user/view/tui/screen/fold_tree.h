/* A tree that is shown a row for each item, and whose parts can be folded. */
#pragma once

#include "user/view/output/output.h"

#define NO_ITEM UINT32_MAX

struct fold_tree_item {
	uint32_t parent; /* or NO_ITEM */
	uint32_t end; /* the first item that is neither this one nor below it */
	uint32_t row; /* if it is shown */
	bool is_folded;
};

struct fold_tree_row {
	uint32_t item;
	bool is_gap; /* before the item, to set it off from its sibling */
};

/* A zeroed one is empty. */
struct fold_tree {
	VEC(struct fold_tree_item) items;
	VEC(struct fold_tree_row) rows;
};

/* Parents come first, and all that is below an item comes before its next sibling. */
uint32_t fold_tree_add(struct fold_tree *tree, uint32_t parent);

/* Call it after the last item has been added. */
void fold_tree_finish(struct fold_tree *tree);

/* Recomputes the rows. Call it after folds have changed. */
void fold_tree_lay_out(struct fold_tree *tree);
void fold_tree_free(struct fold_tree *tree);

/* These give NO_ITEM if there is none. */
uint32_t fold_tree_first_child(const struct fold_tree *tree, uint32_t item);
uint32_t fold_tree_next_sibling(const struct fold_tree *tree, uint32_t item);
uint32_t fold_tree_previous_sibling(const struct fold_tree *tree, uint32_t item);

/* Folds or unfolds an item's children, or all that is below it. */
void fold_tree_fold_below(struct fold_tree *tree, uint32_t item, bool folds, bool is_deep);

/* Unfolds what hides an item. */
void fold_tree_reveal(struct fold_tree *tree, uint32_t item);

/* The lines that lead to a row, and their width. As in uftrace, an only child is not indented. */
void fold_tree_put_branches(const struct fold_tree *tree, size_t row, struct output *output);
size_t fold_tree_indentation(const struct fold_tree *tree, size_t row);
