#include "user/view/output/figures.h"

#include <errno.h>
#include <sys/param.h>

#include "user/base/error.h"
#include "user/base/spelling.h"
#include "user/base/text.h"

#define RULE "===================="
#define WIDEST_PADDING 40

static int fail_unknown(const struct column *table, const char *name_key, const char *key)
{
	struct spelling spelling = { key, strlen(key) };

	spelling_offer(&spelling, name_key);
	for (; table->name; table++)
		spelling_offer(&spelling, table->name);
	return spelling_suggest(&spelling, "",
				fail(EINVAL,
				     "unknown sort key '%s'; -s takes %s, and the fields of -f",
				     key, name_key));
}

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
		return fail_unknown(table, name_key, key);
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

static int compare_labels(const struct figure_row *a, const struct figure_row *b)
{
	int result = 0;

	for (size_t i = 0; i < MOST_LABELS && !result; i++)
		result = strcmp(a->labels[i] ?: "", b->labels[i] ?: "");
	return result;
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
	return strcmp(a->name, b->name) ?: compare_labels(a, b);
}

static int compare_rows(const void *a, const void *b, void *order)
{
	return figure_rows_compare(a, b, order);
}

void figure_table_sort(struct figure_table *table, const struct row_order *order)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(*table->rows.items),
			compare_rows, (void *)order);
}

void figures_put_losses(struct output *output, unsigned losses)
{
	if (!losses)
		return;
	output_color(output, COLOR_RED);
	output_format(output, " [incomplete: %s]", loss_text(losses));
	output_color(output, COLOR_RESET);
}

void figure_row_put_name(struct output *output, const struct figure_row *row, int width)
{
	output_format(output, "%-*s", width, row->name);
	if (row->source) {
		output_color(output, COLOR_GRAY);
		output_format(output, " [%s]", row->source);
		output_color(output, COLOR_RESET);
	}
	figures_put_losses(output, row->losses);
	output_text(output, "\n");
}

static void put_rules(struct output *output, const struct figure_table *table, column_set columns)
{
	for (; columns; columns &= columns - 1)
		output_format(output, "  %.*s",
			      (int)strlen(table->columns[__builtin_ctz(columns)].title), RULE);
}

/* The name and the labels, each as wide as `widths` says but the last. */
static void put_words(struct output *output, const struct figure_row *row, size_t count,
		      const size_t *widths)
{
	while (count && !row->labels[count - 1])
		count--;
	for (size_t i = 0; i <= count; i++) {
		char *word = quoted_copy(i ? row->labels[i - 1] ?: "" : row->name);

		output_format(output, "  %-*s", i < count ? (int)widths[i] : 0, word);
		free(word);
	}
	figures_put_losses(output, row->losses);
	output_text(output, "\n");
}

static void put_labelled_text(struct output *output, const struct figure_table *table,
			      column_set columns)
{
	struct figure_row titles = { table->name_title }, rules = { RULE };
	size_t widths[MOST_LABELS + 1];

	for (size_t i = 0; i <= table->label_count; i++) {
		widths[i] = strlen(RULE);
		vec_each(row, &table->rows) {
			const char *label = i ? row->labels[i - 1] : row->name;

			if (label)
				widths[i] = MAX(widths[i], strnlen(label, WIDEST_PADDING));
		}
	}
	for (size_t i = 0; i < table->label_count; i++) {
		titles.labels[i] = table->labels[i].title;
		rules.labels[i] = RULE;
	}
	if (columns) {
		columns_put_titles(output, table->columns, columns, "  ");
		put_words(output, &titles, table->label_count, widths);
		put_rules(output, table, columns);
		put_words(output, &rules, table->label_count, widths);
	}
	vec_each(row, &table->rows) {
		columns_put_figures(output, table->columns, columns, row->figures);
		put_words(output, row, table->label_count, widths);
	}
}

static void put_text(struct output *output, const struct figure_table *table, column_set columns)
{
	if (columns) {
		columns_put_titles(output, table->columns, columns, "  ");
		output_format(output, "  %s", table->name_title);
		if (table->has_sources)
			output_colored(output, COLOR_GRAY, " [Source]");
		output_text(output, "\n");
		put_rules(output, table, columns);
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
	bool has_losses = false;

	vec_each(row, &table->rows)
		has_losses |= row->losses != 0;
	output_text(output, "#");
	for (column_set left = columns; left; left &= left - 1) {
		const char *title = table->columns[__builtin_ctz(left)].title;

		output_format(output, "%s,", title + strspn(title, " "));
	}
	output_text(output, table->name_title);
	for (size_t i = 0; i < table->label_count; i++)
		output_format(output, ",%s", table->labels[i].title);
	output_text(output, table->has_sources ? ",Source" : "");
	output_text(output, has_losses ? ",Incomplete\n" : "\n");
	vec_each(row, &table->rows) {
		for (column_set left = columns; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			put_plain_figure(output, table->columns[i].unit, row->figures[i], "");
			output_text(output, ",");
		}
		output_csv_field(output, row->name);
		for (size_t i = 0; i < table->label_count; i++) {
			output_text(output, ",");
			output_csv_field(output, row->labels[i] ?: "");
		}
		output_text(output, table->has_sources ? "," : "");
		output_csv_field(output, row->source ?: "");
		output_text(output, has_losses ? "," : "");
		output_csv_field(output, loss_text(row->losses) ?: "");
		output_text(output, "\n");
	}
}

static void put_json_label(struct output *output, const char *key, const char *label)
{
	output_format(output, ",\"%s\":%s", key, label ? "\"" : "null");
	output_quoted_text(output, QUOTE_JSON, label ?: "");
	output_text(output, label ? "\"" : "");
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
		for (size_t i = 0; i < table->label_count; i++)
			put_json_label(output, table->labels[i].key, row->labels[i]);
		for (column_set left = columns; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			output_format(output, ",\"%s\":", table->columns[i].name);
			put_plain_figure(output, table->columns[i].unit, row->figures[i], "null");
		}
		if (row->losses)
			put_json_label(output, "incomplete", loss_text(row->losses));
		output_text(output, "}");
	}
	output_text(output, "\n]\n");
}

void figure_table_put(struct output *output, struct figure_table *table, column_set columns,
		      const struct row_order *order, enum table_format format)
{
	figure_table_sort(table, order);
	if (format == TABLE_CSV)
		put_csv(output, table, columns);
	else if (format == TABLE_JSON)
		put_json(output, table, columns);
	else if (table->label_count)
		put_labelled_text(output, table, columns);
	else
		put_text(output, table, columns);
}

void figure_table_free(struct figure_table *table)
{
	vec_each(row, &table->rows)
		free(row->source);
	vec_free(&table->rows);
}
