#include "user/view/script/fields.h"

#include "user/base/text.h"

static struct field made_text(struct fields *fields, char *text, size_t length)
{
	vec_push(&fields->made, text);
	return (struct field){ NULL, FIELD_TEXT, length, text };
}

/* As replay has it: a register that holds a small negative int may have zeroes above that. */
static int64_t guess_integer(const struct value *value)
{
	if (value->number > 0xffff0000 && value->number <= UINT32_MAX)
		return (int32_t)value->number;
	return value_signed(value);
}

static struct field convert(struct fields *fields, const struct value *value)
{
	char character = (char)value->number, *text;

	switch (value->format) {
	case VALUE_INTEGER:
		return (struct field){ NULL, FIELD_SIGNED, guess_integer(value) };
	case VALUE_SIGNED:
	case VALUE_ENUMERATOR:
		return (struct field){ NULL, FIELD_SIGNED, value_signed(value) };
	case VALUE_CHARACTER:
		return made_text(fields, duplicate(&character, 1), 1);
	case VALUE_REAL:
		return (struct field){ NULL, FIELD_REAL, value->number };
	case VALUE_STRING:
	case VALUE_STD_STRING:
		return (struct field){ NULL, FIELD_TEXT, value->length, value->text };
	case VALUE_STRUCTURE:
		text = text_format("struct: %.*s{}", (int)value->length, value->text);
		return made_text(fields, text, strlen(text));
	case VALUE_UNKNOWN:
		return (struct field){ NULL, FIELD_NOTHING };
	default:
		return (struct field){ NULL, FIELD_UNSIGNED, value->number };
	}
}

/* Returns how many there were. */
static size_t add_items(struct fields *fields, struct scanner *values, uint64_t most)
{
	size_t count = 0;

	for (struct value value; count < most && values_next(values, &value);) {
		if (value.hidden)
			continue;
		vec_push(&fields->list, convert(fields, &value));
		count++;
	}
	return count;
}

static void add_list(struct fields *fields, const char *key, struct scanner *values, uint64_t most)
{
	size_t list = fields->list.count, count;

	vec_push(&fields->list, { key, FIELD_LIST });
	count = add_items(fields, values, most);
	fields->list.items[list].number = count;
	fields->list.count -= !count;
}

static void add_single(struct fields *fields, const char *key, struct scanner *values)
{
	if (add_items(fields, values, 1))
		vec_last(&fields->list)->key = key;
}

void fields_add_arguments(struct fields *fields, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);

	if (values)
		add_list(fields, "args", &scanner, UINT64_MAX);
}

void fields_add_result(struct fields *fields, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);

	if (values)
		add_single(fields, "retval", &scanner);
}

void fields_add_named(struct fields *fields, struct scanner *values)
{
	for (struct value name; values_next(values, &name);) {
		char *text = text_copy_part(name.text, name.length);
		uint32_t number = catalog_add_text(&fields->keys, text);
		const char *key = fields->keys.texts.items[number];

		free(text);
		if (name.number)
			add_list(fields, key, values, name.number);
		else
			add_single(fields, key, values);
	}
}

void fields_clear(struct fields *fields)
{
	vec_each(text, &fields->made)
		free(*text);
	fields->list.count = fields->made.count = 0;
}

void fields_free(struct fields *fields)
{
	fields_clear(fields);
	vec_free(&fields->list);
	vec_free(&fields->made);
	catalog_free(&fields->keys);
}
