/* Tables of figures with a name on each row, as text, CSV or JSON. */
#pragma once

#include "user/base/vec.h"
#include "user/model/losses.h"
#include "user/view/output/columns.h"
#include "user/view/output/quoting.h"

#define MOST_COLUMNS 20
#define BY_NAME MOST_COLUMNS
#define MOST_LABELS 2

enum table_format {
	TABLE_TEXT,
	TABLE_CSV,
	TABLE_JSON,
};

/* Columns, or BY_NAME. Large figures come first, and rows that are still equal go by name. */
struct row_order {
	uint8_t keys[MOST_COLUMNS + 1];
	size_t count;
	column_set ascending; /* the columns in which small figures come first */
};

struct figure_row {
	const char *name;
	char *source; /* FILE:LINE, or NULL */
	uint64_t figures[MOST_COLUMNS];
	const char *labels[MOST_LABELS]; /* NULL for one that is unknown */
	uint32_t function; /* in a table of functions: the first that has the name */
	unsigned losses; /* why the figures count only a part of what happened; see losses.h */
};

/* A further column of words, behind the name. */
struct label_column {
	const char *title, *key;
};

struct figure_table {
	const struct column *columns;
	const char *name_title, *name_key;
	int name_width;
	bool has_sources;
	VEC(struct figure_row) rows;
	const struct label_column *labels;
	size_t label_count;
};

/* Parses the argument of -s. `name_key` means BY_NAME. Keys are also tried behind `prefix`. */
int row_order_parse(const struct column *table, const char *name_key, const char *prefix,
		    const char *text, struct row_order *order);
int figure_rows_compare(const struct figure_row *a, const struct figure_row *b,
			const struct row_order *order);

void figure_table_sort(struct figure_table *table, const struct row_order *order);

/* Sorts the rows, and writes them. */
void figure_table_put(struct output *output, struct figure_table *table, column_set columns,
		      const struct row_order *order, enum table_format format);
void figure_table_free(struct figure_table *table);

/* The end of a row of text. */
void figure_row_put_name(struct output *output, const struct figure_row *row, int width);

/* ` [incomplete: WHY]`, unless there are no losses. */
void figures_put_losses(struct output *output, unsigned losses);
