/* The columns of a view. One table of them gives the header, the cells and the meaning of -f. */
#pragma once

#include "user/view/output.h"

struct column {
	const char *name; /* for -f; NULL ends a table */
	const char *title; /* as wide as the cells */
	void (*put)(struct output *output, const void *row);
	bool by_default;
};

/* Bit N stands for a table's column N. Columns always come in the order of their table. */
typedef uint32_t column_set;

/*
 * Parses the argument of -f: `all`, `none`, or names with commas between them, which a leading `+`
 * adds to the default columns. NULL gives the default ones.
 */
int columns_parse(const struct column *table, const char *text, column_set *set);

/* These put `separator` before each column. */
void columns_put_titles(struct output *output, const struct column *table, column_set set,
			const char *separator);

static inline void columns_put_cells(struct output *output, const struct column *table,
				     column_set set, const char *separator, const void *row)
{
	for (; set; set &= set - 1) {
		output_text(output, separator);
		table[__builtin_ctz(set)].put(output, row);
	}
}
