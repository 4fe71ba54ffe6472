/* A tree that is shown a row for each item, and whose parts can be folded. */
#pragma once

#include "user/view/output/output.h"

#define NO_ITEM UINT32_MAX

struct outline_item {
	uint32_t parent; /* or NO_ITEM */
	uint32_t end; /* the first item that is neither this one nor below it */
	uint32_t row; /* if it is shown */
	bool is_folded;
};

struct outline_row {
	uint32_t item;
	bool is_gap; /* before the item, to set it off from its sibling */
};

/* A zeroed one is empty. */
struct outline {
	VEC(struct outline_item) items;
	VEC(struct outline_row) rows;
};

/* Parents come first, and all that is below an item comes before its next sibling. */
uint32_t outline_add(struct outline *outline, uint32_t parent);

/* Call it after the last item has been added. */
void outline_finish(struct outline *outline);

/* Recomputes the rows. Call it after folds have changed. */
void outline_lay_out(struct outline *outline);
void outline_free(struct outline *outline);

/* These give NO_ITEM if there is none. */
uint32_t outline_first_child(const struct outline *outline, uint32_t item);
uint32_t outline_next_sibling(const struct outline *outline, uint32_t item);
uint32_t outline_previous_sibling(const struct outline *outline, uint32_t item);

/* Folds or unfolds an item's children, or all that is below it. */
void outline_fold_below(struct outline *outline, uint32_t item, bool folds, bool is_deep);

/* Unfolds what hides an item. */
void outline_reveal(struct outline *outline, uint32_t item);

/* The lines that lead to a row, and their width. As in uftrace, an only child is not indented. */
void outline_put_branches(const struct outline *outline, size_t row, struct output *output);
size_t outline_indentation(const struct outline *outline, size_t row);
