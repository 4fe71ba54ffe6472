/*
 * The values of an event: a function's arguments, or its result. A list says how it is to be
 * shown, so a reader needs neither types nor symbols. It is a number, its size, and then the items.
 */
#pragma once

#include "user/base/bytes.h"
#include "user/store/event.h"

enum value_format {
	VALUE_INTEGER, /* in decimal if it is small, else in hexadecimal */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEXADECIMAL,
	VALUE_OCTAL,
	VALUE_CHARACTER,
	VALUE_REAL, /* the number holds the bits of a double */
	VALUE_POINTER, /* the text, if any, is the symbol that it points to */
	VALUE_STRING,
	VALUE_STD_STRING,
	VALUE_ENUMERATOR, /* the text names the number */
	VALUE_STRUCTURE, /* the text names the type, and the number is its size */
	VALUE_UNKNOWN, /* the engine could not read it */
};

struct value {
	enum value_format format;
	uint8_t size; /* of the number in the program, in bytes, from 1 to 8 */
	uint8_t index; /* the N of argN, for conditions; else 0 */
	uint64_t number; /* no bits beyond the size are set */
	const char *text; /* any bytes, with no NUL behind them */
	size_t length;
	bool hidden; /* it was read only for a condition */
};

/* Builds lists, one at a time. A zeroed builder is empty. */
struct value_builder {
	byte_vec items, list;
};

void value_builder_add(struct value_builder *builder, const struct value *value);

/* Shorthands: an unsigned number, and a text that may be NULL with a number beside it. */
void value_builder_add_number(struct value_builder *builder, uint64_t number);
void value_builder_add_text(struct value_builder *builder, enum value_format format,
			    const char *text, uint64_t number);

/* The list of what was added since the last call, valid until the next; NULL if nothing was. */
const uint8_t *value_builder_finish(struct value_builder *builder);
void value_builder_free(struct value_builder *builder);

/* How many bytes a list takes. */
size_t values_size(const uint8_t *values);

/* Visits a list, or nothing for NULL. A malformed item ends it. */
struct scanner values_begin(const uint8_t *values);
bool values_next(struct scanner *scanner, struct value *value);

/* The number of the next item, or 0 if there is none. */
uint64_t values_next_number(struct scanner *scanner);

/* The number with its sign extended. */
int64_t value_signed(const struct value *value);

/* For those who hold an event back: gives it values of its own, and frees these. */
static inline void event_keep_values(struct event *event)
{
	if (event_values(event))
		event->values = duplicate(event->values, values_size(event->values));
}

static inline void event_free_values(struct event *event)
{
	if (event_values(event)) {
		free((void *)event->values);
		event->values = NULL;
	}
}
