/* Gives equal texts the same number. A zeroed set is empty. */
#pragma once

#include <stdbool.h>

#include "user/base/table.h"

struct text_set {
	struct table members;
};

/* The number of an equal text that was added before; else adds this one, which must last. */
uint32_t text_set_add(struct text_set *set, const char *text, uint32_t number);
bool text_set_has(const struct text_set *set, const char *text);
void text_set_free(struct text_set *set);
