#include "user/plan/fields.h"

#include "user/base/text.h"

/* A string that is longer ends in dots, at the length that uftrace gives it. */
#define LONGEST_STRING 98
#define DOTS "..."

#define TEXT_LIMIT 512

struct text {
	char bytes[TEXT_LIMIT];
	size_t length;
};

static unsigned reads_needed(const struct parameter *parameter)
{
	if (!parameter->place.is_known || parameter->format == 't')
		return 0;
	return parameter->place.source == READ_STACK && parameter->size > sizeof(uint64_t) ? 2 : 1;
}

static enum read_follow follow_of(const struct parameter *parameter)
{
	if (parameter->format == 's')
		return FOLLOW_STRING;
	return parameter->format == 'S' ? FOLLOW_STD_STRING : FOLLOW_NOTHING;
}

void layout_add(struct layout *layout, const struct parameter *parameter)
{
	struct recipe *recipe = &layout->recipe;
	struct field field = { *parameter, .first_read = recipe->count };
	unsigned index = arch_integer_index(parameter->place);

	if (recipe->count + reads_needed(parameter) <= MAX_READS)
		field.read_count = reads_needed(parameter);
	if (field.read_count && parameter->format != 'f' && index <= UINT8_MAX)
		field.index = index;
	for (unsigned i = 0; i < field.read_count; i++)
		recipe->reads[recipe->count++] =
			(struct value_read){ parameter->place.source, follow_of(parameter),
					     parameter->place.index + i };
	field.parameter.type = parameter->type ? text_copy(parameter->type) : NULL;
	vec_push(&layout->fields, field);
}

void layout_free(struct layout *layout)
{
	vec_each(field, &layout->fields)
		free((void *)field->parameter.type);
	vec_free(&layout->fields);
	free(layout);
}

const struct recipe *layout_recipe(const struct layout *layout)
{
	return &layout->recipe;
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

static void render_real(const struct field *field, const struct reading *const *readings,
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

static void render_string(const struct field *field, const struct reading *reading,
			  struct value *value, struct text *text)
{
	value->format = VALUE_POINTER;
	if (!reading->has_text)
		return;
	value->format = field->parameter.format == 's' ? VALUE_STRING : VALUE_STD_STRING;
	value->text = (const char *)(reading + 1);
	value->length = reading->length;
	if (value->length <= LONGEST_STRING)
		return;
	memcpy(mempcpy(text->bytes, value->text, LONGEST_STRING - strlen(DOTS)), DOTS,
	       sizeof(DOTS));
	set_text(value, text->bytes);
}

static void render_field(const struct field *field, const struct reading *const *readings,
			 struct symbolizer symbolizer, struct value *value, struct text *text)
{
	static const char integer_formats[] = "diuxoc"; /* in the order of enum value_format */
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
	case 'p':
		value->format = VALUE_POINTER;
		if (value->number && symbolizer.name)
			set_text(value, symbolizer.name(symbolizer.context, value->number));
		break;
	case 'e':
		value->format = VALUE_INTEGER;
		break;
	default:
		value->format = strchr(integer_formats, parameter->format) - integer_formats;
	}
}

static bool was_read(const struct field *field, const struct reading *const *readings)
{
	return field->read_count && readings[0]->has_word &&
	       readings[field->read_count - 1]->has_word;
}

void layout_render(const struct layout *layout, const struct reading *const *readings,
		   struct symbolizer symbolizer, struct value_builder *builder)
{
	vec_each(field, &layout->fields) {
		const struct parameter *parameter = &field->parameter;
		struct value value = { VALUE_UNKNOWN, sizeof(uint64_t) };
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
		value_builder_add(builder, &value);
	}
}
