/* Sentences, broken into lines for a terminal of 80 columns. */
#pragma once

#include "user/base/vec.h"

/* Strings that the list owns. Those from screen_add() are printable, and fit. */
typedef VEC(char *) text_list;

/* Adds a text with `margin` before its first line, and as many blanks before the rest. Frees it. */
void screen_add(text_list *lines, const char *margin, char *text);

/* Likewise with a time, which may be empty, as its margin. Each level is indented further. */
void screen_add_timed(text_list *lines, unsigned level, const char *time, char *text);

/* Moves the lines of `more` to the end. */
void screen_append(text_list *lines, text_list more);

/* Leaves `room` lines, of which one in the middle says that there were more. */
void screen_cut(text_list *lines, size_t room);
void text_list_free(text_list *lines);

/* Extends a text, and frees the addition, which may be NULL. */
void sentence_add(char **text, char *addition);
