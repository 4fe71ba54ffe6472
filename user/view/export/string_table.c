#include "user/view/export/string_table.h"

#include "user/base/text.h"
#include "user/view/output/quoting.h"

char *string_cut(const char *text, size_t longest)
{
	char *whole = quoted_copy(text), *cut;

	if (!longest || strlen(whole) <= longest)
		return whole;
	while (longest && (whole[longest] & 0xc0) == 0x80)
		longest--;
	cut = text_format("%.*s\u2026", (int)longest, whole);
	free(whole);
	return cut;
}

uint32_t string_table_add(struct string_table *table, const char *text)
{
	char *copy = string_cut(text, table->longest);
	uint32_t number = text_set_add(&table->numbers, copy, table->texts.count);

	if (number == table->texts.count)
		vec_push(&table->texts, copy);
	else
		free(copy);
	return number;
}

void string_table_free(struct string_table *table)
{
	vec_each(text, &table->texts)
		free(*text);
	vec_free(&table->texts);
	text_set_free(&table->numbers);
}
