#include "user/view/output/columns.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/spelling.h"
#include "user/base/vec.h"

static bool is_word(const char *word, const char *text, size_t length)
{
	return strlen(word) == length && !strncmp(word, text, length);
}

static column_set columns_in(const struct column *table, const char *name, size_t length)
{
	column_set set = 0;

	for (unsigned i = 0; table[i].name; i++)
		if (is_word(table[i].name, name, length) ||
		    (is_word("all", name, length) && !table[i].is_extra))
			set |= 1U << i;
	return set;
}

column_set columns_named(const struct column *table, const char *name)
{
	return strcmp(name, "all") != 0 ? columns_in(table, name, strlen(name)) : 0;
}

static int fail_unknown(const struct column *table, const char *name, size_t length)
{
	struct spelling spelling = { name, length };
	VEC(char) known = { 0 };
	int status;

	for (; table->name; table++) {
		spelling_offer(&spelling, table->name);
		vec_append(&known, table->name, strlen(table->name));
		vec_append(&known, ", ", 2);
	}
	vec_push(&known, 0);
	status = fail(EINVAL, "unknown field '%.*s'; -f takes %sall, or none alone", (int)length,
		      name, known.items);
	vec_free(&known);
	return spelling_suggest(&spelling, "", status);
}

int columns_parse(const struct column *table, const char *text, column_set *set)
{
	*set = 0;
	for (unsigned i = 0; table[i].name && (!text || *text == '+'); i++)
		*set |= (column_set)table[i].by_default << i;
	if (!text || !strcmp(text, "none"))
		return 0;
	text += *text == '+';
	do {
		size_t length = strcspn(text, ",");
		column_set named = columns_in(table, text, length);

		if (!named)
			return fail_unknown(table, text, length);
		*set |= named;
		text += length;
	} while (*text++);
	return 0;
}

void column_put_figure(struct output *output, const struct column *column, uint64_t figure)
{
	int width = (int)strlen(column->title);

	if (column->unit == UNIT_DURATION)
		output_duration(output, figure);
	else if (figure == NO_DURATION)
		output_spaces(output, width);
	else if (column->unit == UNIT_COUNT)
		output_decimal(output, figure, width);
	else if (column->unit == UNIT_ADDRESS)
		output_hexadecimal(output, figure, width);
	else if (column->unit == UNIT_PERCENT)
		output_format(output, "%*.2f%%", width - 1, (double)figure / 100);
	else
		output_format(output, "[%*u]", width - 2, (unsigned)figure);
}

void columns_put_figures(struct output *output, const struct column *table, column_set set,
			 const uint64_t *figures)
{
	for (; set; set &= set - 1) {
		unsigned i = __builtin_ctz(set);

		output_text(output, "  ");
		column_put_figure(output, &table[i], figures ? figures[i] : NO_DURATION);
	}
}

void columns_put_heading(struct output *output, const struct column *table, column_set set,
			 const char *separator)
{
	if (!set)
		return;
	output_text(output, "#");
	columns_put_titles(output, table, set & -set, separator + 1);
	columns_put_titles(output, table, set & (set - 1), separator);
}

void columns_put_titles(struct output *output, const struct column *table, column_set set,
			const char *separator)
{
	for (; set; set &= set - 1) {
		output_text(output, separator);
		output_text(output, table[__builtin_ctz(set)].title);
	}
}
