#include "user/view/figures.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"

#define RULE "===================="

static int add_key(const struct column *table, const char *name_key, const char *prefix, char *key,
		   struct row_order *order)
{
	char *prefixed = text_format("%s%s", prefix, key), *dash = strchr(key, '_');
	column_set named;

	if (dash)
		*dash = '-';
	named = columns_named(table, key) ?: columns_named(table, prefixed);
	free(prefixed);
	if (!named && strcmp(key, name_key) != 0)
		return fail(EINVAL, "unknown sort key '%s'; -s takes %s, and the fields of -f", key,
			    name_key);
	if (order->count < ARRAY_SIZE(order->keys))
		order->keys[order->count++] = named ? __builtin_ctz(named) : BY_NAME;
	return 0;
}

int row_order_parse(const struct column *table, const char *name_key, const char *prefix,
		    const char *text, struct row_order *order)
{
	char *copy = text_copy(text), *rest = copy;
	int status = 0;

	*order = (struct row_order){ .ascending = columns_named(table, "tid") };
	while (rest && !status)
		status = add_key(table, name_key, prefix, strsep(&rest, ","), order);
	free(copy);
	return status;
}

/* Adding one puts NO_DURATION below every other figure. */
int figure_rows_compare(const struct figure_row *a, const struct figure_row *b,
			const struct row_order *order)
{
	for (size_t i = 0; i < order->count; i++) {
		unsigned key = order->keys[i];
		int result = key == BY_NAME ?
				     strcmp(a->name, b->name) :
				     compare_numbers(b->figures[key] + 1, a->figures[key] + 1);

		if (result)
			return order->ascending >> key & 1 ? -result : result;
	}
	return strcmp(a->name, b->name);
}

static int compare_rows(const void *a, const void *b, void *order)
{
	return figure_rows_compare(a, b, order);
}

void figure_row_put_name(struct output *output, const struct figure_row *row, int width)
{
	output_format(output, "%-*s", width, row->name);
	if (row->source) {
		output_color(output, COLOR_GRAY);
		output_format(output, " [%s]", row->source);
		output_color(output, COLOR_RESET);
	}
	output_text(output, "\n");
}

static void put_text(struct output *output, const struct figure_table *table, column_set columns)
{
	if (columns) {
		columns_put_titles(output, table->columns, columns, "  ");
		output_format(output, "  %s", table->name_title);
		if (table->has_sources)
			output_colored(output, COLOR_GRAY, " [Source]");
		output_text(output, "\n");
		for (column_set left = columns; left; left &= left - 1)
			output_format(output, "  %.*s",
				      (int)strlen(table->columns[__builtin_ctz(left)].title), RULE);
		output_text(output, "  " RULE "\n");
	}
	vec_each(row, &table->rows) {
		columns_put_figures(output, table->columns, columns, row->figures);
		output_text(output, "  ");
		figure_row_put_name(output, row, table->name_width);
	}
}

static void put_plain_figure(struct output *output, enum unit unit, uint64_t figure,
			     const char *unknown)
{
	if (figure == NO_DURATION)
		output_text(output, unknown);
	else if (unit == UNIT_PERCENT)
		output_format(output, "%.2f", (double)figure / 100);
	else
		output_decimal(output, figure, 0);
}

static void put_csv(struct output *output, const struct figure_table *table, column_set columns)
{
	output_text(output, "#");
	for (column_set left = columns; left; left &= left - 1) {
		const char *title = table->columns[__builtin_ctz(left)].title;

		output_format(output, "%s,", title + strspn(title, " "));
	}
	output_format(output, "%s%s\n", table->name_title, table->has_sources ? ",Source" : "");
	vec_each(row, &table->rows) {
		for (column_set left = columns; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			put_plain_figure(output, table->columns[i].unit, row->figures[i], "");
			output_text(output, ",");
		}
		output_csv_field(output, row->name);
		output_text(output, table->has_sources ? "," : "");
		output_csv_field(output, row->source ?: "");
		output_text(output, "\n");
	}
}

static void put_json(struct output *output, const struct figure_table *table, column_set columns)
{
	output_text(output, "[");
	vec_each(row, &table->rows) {
		output_format(output, "%s\n{\"%s\":\"", row == table->rows.items ? "" : ",",
			      table->name_key);
		output_quoted_text(output, QUOTE_JSON, row->name);
		output_text(output, row->source ? "\",\"source\":\"" : "");
		output_quoted_text(output, QUOTE_JSON, row->source ?: "");
		output_text(output, "\"");
		for (column_set left = columns; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			output_format(output, ",\"%s\":", table->columns[i].name);
			put_plain_figure(output, table->columns[i].unit, row->figures[i], "null");
		}
		output_text(output, "}");
	}
	output_text(output, "\n]\n");
}

void figure_table_put(struct output *output, struct figure_table *table, column_set columns,
		      const struct row_order *order, enum table_format format)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(*table->rows.items),
			compare_rows, (void *)order);
	if (format == TABLE_CSV)
		put_csv(output, table, columns);
	else if (format == TABLE_JSON)
		put_json(output, table, columns);
	else
		put_text(output, table, columns);
}

void figure_table_free(struct figure_table *table)
{
	vec_each(row, &table->rows)
		free(row->source);
	vec_free(&table->rows);
}
