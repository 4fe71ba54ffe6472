/* Strings. Those that are returned as `char *` are the caller's to free, unless said otherwise. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Visits the start and the length of each word in a text whose words have a space between them. */
#define text_each_word(word, length, text)                                                         \
	for (const char *word = text; word && *word; word = strchrnul(word, ' '), word += !!*word) \
		for (size_t length = strcspn(word, " "); length; length = 0)

char *text_copy(const char *text);
char *text_copy_part(const char *text, size_t length);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool text_starts_with(const char *text, const char *prefix);

/* Whether `text` is in a NULL-terminated list. An entry that ends in `*` stands for a prefix. */
bool text_in_list(const char *text, const char *const *list);

#define TEXT_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* As text_in_list(), with the entries as arguments. */
#define text_is_any(text, ...)                                            \
	({                                                                \
		static const char *const list_[] = { __VA_ARGS__, NULL }; \
		text_in_list(text, list_);                                \
	})

/* The part of a path behind its last slash. */
const char *text_file_name(const char *path);

/* Whether a path ends in .so, or in that and a version. */
bool text_names_library(const char *path);

/* Replaces control characters by `?` in place, so that foreign text cannot drive a terminal. */
char *text_make_printable(char *text);

/* The ending of an English plural: "" for one, "s" otherwise. */
const char *text_plural(unsigned long long count);

/* FNV-1a */
uint64_t text_hash(const char *text, size_t length);
/* In a variadic function: prints the arguments behind its parameter `format` into an array. */
#define text_print_arguments(array, format)                     \
	do {                                                    \
		va_list list_;                                  \
		va_start(list_, format);                        \
		vsnprintf(array, sizeof(array), format, list_); \
		va_end(list_);                                  \
	} while (0)
