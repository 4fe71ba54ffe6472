/* The texts of an export, each once, in well-formed UTF-8. A zeroed table is empty. */
#pragma once

#include "user/base/vec.h"
#include "user/store/text_set.h"

struct string_table {
	size_t longest; /* in bytes; a longer text is cut and gets an ellipsis. 0 for no limit. */
	VEC(char *) texts;
	struct text_set numbers;
};

/* Copies the text. Numbers count from 0. */
uint32_t string_table_add(struct string_table *table, const char *text);
void string_table_free(struct string_table *table);

/* A copy of a text, cut as the table's are. The caller frees it. */
char *string_cut(const char *text, size_t longest);
