/* The columns of a view. One table of them gives the header, the cells and the meaning of -f. */
#pragma once

#include "user/view/output/output.h"

/* What a column of a table of figures holds. */
enum unit {
	UNIT_DURATION, /* nanoseconds, or NO_DURATION */
	UNIT_COUNT,
	UNIT_PERCENT, /* hundredths, or NO_DURATION */
	UNIT_ADDRESS,
	UNIT_TASK, /* an id, in brackets */
};

struct column {
	const char *name; /* for -f; NULL ends a table */
	const char *title; /* as wide as the cells */
	bool by_default;
	enum unit unit;
	bool is_extra; /* `all` leaves it out, since uftrace's does */
};

/* Bit N stands for a table's column N. Columns always come in the order of their table. */
typedef uint32_t column_set;

/*
 * Parses the argument of -f: `all`, `none`, or names with commas between them, which a leading `+`
 * adds to the default columns. NULL gives the default ones.
 */
int columns_parse(const struct column *table, const char *text, column_set *set);

/* The set of just the column with this name, or the empty one. */
column_set columns_named(const struct column *table, const char *name);

/* A figure, as wide as its column's title. */
void column_put_figure(struct output *output, const struct column *column, uint64_t figure);

/* The cells of a table of figures, which has one for each column; or blanks for NULL. */
void columns_put_figures(struct output *output, const struct column *table, column_set set,
			 const uint64_t *figures);

/* The titles as a comment: `#` takes the place of the first space. */
void columns_put_heading(struct output *output, const struct column *table, column_set set,
			 const char *separator);

/* Puts `separator` before each column. */
void columns_put_titles(struct output *output, const struct column *table, column_set set,
			const char *separator);
