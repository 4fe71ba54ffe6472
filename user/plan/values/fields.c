#include "user/plan/values/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/base/text.h"

#define DOTS "..."

#define TEXT_LIMIT 512
#define REST_BYTES sizeof("+0xffffffffffffffff")

struct text {
	char bytes[TEXT_LIMIT];
	size_t length;
};

static unsigned reads_needed(const struct parameter *parameter)
{
	if (!parameter->place.is_known || parameter->format == 't')
		return 0;
	if (parameter->format == FORMAT_COUNTED_STRING)
		return parameter->length.is_known ? 2 : 0;
	return parameter->place.source == READ_STACK && parameter->size > sizeof(uint64_t) ? 2 : 1;
}

static enum read_follow follow_of(const struct parameter *parameter)
{
	if (parameter->format == 's' || parameter->format == FORMAT_COUNTED_STRING)
		return FOLLOW_STRING;
	return parameter->format == 'S' ? FOLLOW_STD_STRING : FOLLOW_NOTHING;
}

void layout_add(struct layout *layout, const struct parameter *parameter)
{
	struct recipe *recipe = &layout->recipe;
	struct layout_value field = { *parameter, .first_read = recipe->count };
	unsigned index = arch_integer_index(parameter->place);

	if (recipe->count + reads_needed(parameter) <= MAX_READS)
		field.read_count = reads_needed(parameter);
	if (field.read_count && parameter->format != 'f' && index <= UINT8_MAX)
		field.index = index;
	for (unsigned i = 0; i < field.read_count; i++)
		recipe->reads[recipe->count++] =
			(struct value_read){ parameter->place.source, follow_of(parameter),
					     parameter->place.index + i };
	if (field.read_count && parameter->format == FORMAT_COUNTED_STRING)
		recipe->reads[recipe->count - 1] =
			(struct value_read){ parameter->length.source, FOLLOW_NOTHING,
					     parameter->length.index };
	field.parameter.type = parameter->type ? text_copy(parameter->type) : NULL;
	vec_push(&layout->fields, field);
}

struct layout_value *layout_field(struct layout *layout, unsigned index)
{
	vec_each(field, &layout->fields)
		if (field->index == index)
			return field;
	return NULL;
}

void layout_free(struct layout *layout)
{
	vec_each(field, &layout->fields)
		free((void *)field->parameter.type);
	vec_free(&layout->fields);
	free(layout);
}

static uint64_t cut_to_size(uint64_t number, unsigned size)
{
	return size < sizeof(number) ? number & ((1ULL << 8 * size) - 1) : number;
}

static void set_text(struct value *value, const char *text)
{
	value->text = text;
	value->length = text ? strlen(text) : 0;
}

static void render_real(const struct layout_value *field, const struct reading *const *readings,
			struct value *value)
{
	double real;
	float single;

	if (field->read_count == 2) {
		real = arch_extended_value(readings[0]->word, readings[1]->word);
	} else if (field->parameter.size == sizeof(single)) {
		memcpy(&single, &readings[0]->word, sizeof(single));
		real = single;
	} else {
		memcpy(&real, &readings[0]->word, sizeof(real));
	}
	memcpy(&value->number, &real, sizeof(real));
	value->format = VALUE_REAL;
	value->size = sizeof(real);
}

void fields_shorten(struct value *value, char *room)
{
	if (value->length < STRING_LIMIT)
		return;
	memmove(room, value->text, STRING_LIMIT);
	memcpy(room + STRING_LIMIT - strlen(DOTS), DOTS, sizeof(DOTS));
	value->text = room;
	value->length = STRING_LIMIT;
}

static void render_string(const struct layout_value *field, const struct reading *reading,
			  struct value *value, struct text *text)
{
	value->format = VALUE_POINTER;
	if (!reading->word && field->parameter.format == 's') {
		value->format = VALUE_STRING;
		set_text(value, "NULL");
	}
	if (!reading->word || !reading->has_text)
		return;
	value->format = field->parameter.format == 's' ? VALUE_STRING : VALUE_STD_STRING;
	value->text = (const char *)(reading + 1);
	value->length = reading->length;
	fields_shorten(value, text->bytes);
}

/* An engine reads up to a NUL, so the rest of a string that holds one shows as dots. */
static void render_counted(const struct reading *start, uint64_t length, struct value *value,
			   struct text *text)
{
	size_t known = start->length < length ? start->length : length;

	value->format = start->has_text || !length ? VALUE_STRING : VALUE_UNKNOWN;
	if (value->format == VALUE_UNKNOWN)
		return;
	memcpy(mempcpy(text->bytes, start + 1, known < TEXT_BYTES ? known : TEXT_BYTES), DOTS,
	       sizeof(DOTS));
	value->text = text->bytes;
	value->length = known < length ? known + strlen(DOTS) : known;
	fields_shorten(value, text->bytes);
}

/* In UTF-8, unless it is a control character or none at all. */
static void render_code_point(struct value *value, struct text *text)
{
	uint64_t point = value->number;
	int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
	char *at = text->bytes;

	value->format = point < 0x80 ? VALUE_CHARACTER : VALUE_HEXADECIMAL;
	if (point < 0xa0 || point > 0x10ffff)
		return;
	*at++ = '\'';
	*at++ = (char)(0xff80 >> more | point >> 6 * more);
	while (more--)
		*at++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	memcpy(at, "'", sizeof("'"));
	value->format = VALUE_ENUMERATOR;
	set_text(value, text->bytes);
}

static void append(struct text *text, const char *separator, const char *more)
{
	size_t room = sizeof(text->bytes) - text->length;
	size_t length = snprintf(text->bytes + text->length, room, "%s%s",
				 text->length ? separator : "", more);

	text->length += length < room ? length : room - 1;
}

/* Names the flags that are set, and returns the bits that are left over. */
static uint64_t append_flags(const struct enumeration *enumeration, uint64_t number,
			     struct text *text)
{
	uint64_t rest = number;

	for (size_t i = 0; i < enumeration->count && rest; i++) {
		const struct enumerator *item = &enumeration->items[i];

		if ((item->mask ? number & item->mask : rest & item->value) != item->value)
			continue;
		if (text->length + strlen(item->name) >= sizeof(text->bytes) - REST_BYTES)
			break;
		append(text, "|", item->name);
		rest &= ~item->value;
	}
	return rest;
}

static void render_enumerator(const struct enumeration *enumeration, struct value *value,
			      struct text *text)
{
	char digits[REST_BYTES];
	uint64_t rest;

	value->format = VALUE_ENUMERATOR;
	for (size_t i = 0; i < enumeration->count; i++) {
		if (enumeration->items[i].value == value->number) {
			set_text(value, enumeration->items[i].name);
			return;
		}
	}
	text->length = 0;
	rest = append_flags(enumeration, value->number, text);
	if (!text->length || (rest && value_signed(value) < 0)) {
		value->format = VALUE_SIGNED;
		return;
	}
	snprintf(digits, sizeof(digits), "%#" PRIx64, rest);
	if (rest)
		append(text, "+", digits);
	set_text(value, text->bytes);
}

static void render_field(const struct layout_value *field, const struct reading *const *readings,
			 struct symbolizer symbolizer, struct value *value, struct text *text)
{
	static const char integer_formats[] = "diuxo"; /* in the order of enum value_format */
	const struct parameter *parameter = &field->parameter;

	value->number = cut_to_size(readings[0]->word, value->size);
	switch (parameter->format) {
	case 'f':
		render_real(field, readings, value);
		break;
	case 's':
	case 'S':
		render_string(field, readings[0], value, text);
		break;
	case FORMAT_COUNTED_STRING:
		render_counted(readings[0], readings[1]->word, value, text);
		break;
	case FORMAT_CODE_POINT:
		render_code_point(value, text);
		break;
	case 'p':
		value->format = VALUE_POINTER;
		if (value->number && symbolizer.name)
			set_text(value, symbolizer.name(symbolizer.context, value->number));
		break;
	case 'e':
		render_enumerator(&parameter->enumeration, value, text);
		break;
	case 'c':
		value->format = value->number <= UINT8_MAX ? VALUE_CHARACTER : VALUE_INTEGER;
		break;
	default:
		value->format = strchr(integer_formats, parameter->format) - integer_formats;
	}
}

static bool was_read(const struct layout_value *field, const struct reading *const *readings)
{
	return field->read_count && readings[0]->has_word &&
	       readings[field->read_count - 1]->has_word;
}

static void add_value(const struct layout *layout, struct value_builder *builder,
		      struct value *value)
{
	char *name = value->format == VALUE_POINTER && value->length ?
			     demangle(value->text, layout->demangling) :
			     NULL;

	if (name)
		set_text(value, name);
	value_builder_add(builder, value);
	free(name);
}

void layout_render(const struct layout *layout, const struct reading *const *readings,
		   struct symbolizer symbolizer, struct value_builder *builder)
{
	vec_each(field, &layout->fields) {
		const struct parameter *parameter = &field->parameter;
		struct value value = { VALUE_UNKNOWN, sizeof(uint64_t), .hidden = field->hidden };
		struct text text;

		if (parameter->format == 't') {
			value.format = VALUE_STRUCTURE;
			value.number = parameter->size;
			set_text(&value, parameter->type);
		} else if (was_read(field, readings + field->first_read)) {
			if (parameter->size && parameter->size < value.size)
				value.size = parameter->size;
			value.index = field->index;
			render_field(field, readings + field->first_read, symbolizer, &value,
				     &text);
		}
		add_value(layout, builder, &value);
	}
}
