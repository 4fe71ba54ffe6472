#include "user/view/columns.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/vec.h"

static bool is_word(const char *word, const char *text, size_t length)
{
	return strlen(word) == length && !strncmp(word, text, length);
}

static column_set columns_named(const struct column *table, const char *name, size_t length)
{
	column_set set = 0;

	for (unsigned i = 0; table[i].name; i++)
		if (is_word(table[i].name, name, length) || is_word("all", name, length))
			set |= 1U << i;
	return set;
}

static int fail_unknown(const struct column *table, const char *name, size_t length)
{
	VEC(char) known = { 0 };
	int status;

	for (; table->name; table++) {
		vec_append(&known, table->name, strlen(table->name));
		vec_append(&known, ", ", 2);
	}
	vec_push(&known, 0);
	status = fail(EINVAL, "unknown field '%.*s'; -f takes %sall, or none alone", (int)length,
		      name, known.items);
	vec_free(&known);
	return status;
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
		column_set named = columns_named(table, text, length);

		if (!named)
			return fail_unknown(table, text, length);
		*set |= named;
		text += length;
	} while (*text++);
	return 0;
}

void columns_put_titles(struct output *output, const struct column *table, column_set set,
			const char *separator)
{
	for (; set; set &= set - 1) {
		output_text(output, separator);
		output_text(output, table[__builtin_ctz(set)].title);
	}
}
