/* Sentences, broken into lines for a terminal of 80 columns. */
#pragma once

#include "user/base/vec.h"

/* Each is printable, and fits. */
typedef VEC(char *) line_vec;

/* Adds a text with `margin` before its first line, and as many blanks before the rest. Frees it. */
void screen_add(line_vec *lines, const char *margin, char *text);

/* Leaves `room` lines, of which one in the middle says that there were more. */
void screen_cut(line_vec *lines, size_t room);
void screen_free(line_vec *lines);

/* Extends a text, and frees the addition, which may be NULL. */
void sentence_add(char **text, char *addition);
