/* Python's values have types of their own, so a format only chooses how an integer is written. */
#include "user/record/engines/mcount/python_values.h"

#include "user/plan/values/fields.h"

struct received {
	struct value values[PYTHON_MOST_ARGUMENTS];
	size_t count;
};

static struct value scan_value(struct scanner *body)
{
	static const enum value_format formats[] = {
		[PYTHON_UNKNOWN] = VALUE_UNKNOWN,     [PYTHON_INTEGER] = VALUE_SIGNED,
		[PYTHON_REAL] = VALUE_REAL,	      [PYTHON_STRING] = VALUE_STRING,
		[PYTHON_CONSTANT] = VALUE_ENUMERATOR, [PYTHON_OBJECT] = VALUE_STRUCTURE,
	};
	uint64_t type = scan_fixed(body, sizeof(type)), number = scan_fixed(body, sizeof(number));
	struct value value = { VALUE_UNKNOWN, sizeof(number), .number = number };

	value.text = (const char *)body->at;
	value.length = type == PYTHON_STRING ? number : strnlen(value.text, scan_left(body));
	if (value.length >= scan_left(body))
		body->overrun = true;
	scan_part(body, (value.length + sizeof(uint64_t)) & -sizeof(uint64_t));
	if (body->overrun || type >= ARRAY_SIZE(formats))
		return (struct value){ VALUE_UNKNOWN, sizeof(number) };
	value.format = formats[type];
	return value;
}

static struct received scan_values(struct scanner body)
{
	struct received received = { 0 };

	while (scan_left(&body) && !body.overrun && received.count < PYTHON_MOST_ARGUMENTS)
		received.values[received.count++] = scan_value(&body);
	return received;
}

/* Conditions compare only what has an index: integers, and the constants as 0 and 1. */
static void add(struct value_builder *builder, const struct received *received, unsigned position,
		char format, bool hidden)
{
	struct value value = { VALUE_UNKNOWN, sizeof(uint64_t) };
	char shortened[STRING_LIMIT + 1];

	if (position - 1 < received->count)
		value = received->values[position - 1];
	if (value.format == VALUE_SIGNED || value.format == VALUE_ENUMERATOR)
		value.index = position;
	if (value.format == VALUE_SIGNED && (format == 'x' || format == 'p'))
		value.format = VALUE_HEXADECIMAL;
	if (value.format == VALUE_SIGNED && format == 'o')
		value.format = VALUE_OCTAL;
	if (value.format == VALUE_STRING)
		fields_shorten(&value, shortened);
	value.hidden = hidden;
	value_builder_add(builder, &value);
}

const uint8_t *python_values_of_call(const struct python_function *function, struct scanner body,
				     struct value_builder *builder)
{
	const struct python_request *request = &function->arguments;
	const struct received received = scan_values(body);

	for (unsigned position = 1; request->all && position <= received.count; position++)
		add(builder, &received, position, 0, false);
	vec_each(item, &request->items)
		if (!request->all && item->source != ARGUMENT_RESULT)
			add(builder, &received, item->index, item->format, false);
	for (unsigned position = 1; position <= received.count; position++)
		if (function->compared >> position & 1)
			add(builder, &received, position, 0, true);
	return value_builder_finish(builder);
}

const uint8_t *python_values_of_return(const struct python_function *function, struct scanner body,
				       struct value_builder *builder)
{
	const struct python_request *request = &function->result;
	struct received received = scan_values(body);

	if (!request->all && !request->items.count)
		return NULL;
	add(builder, &received, 1, request->items.count ? request->items.items->format : '\0',
	    false);
	return value_builder_finish(builder);
}
