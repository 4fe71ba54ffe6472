#include "user/store/values.h"

#define NUMBER_LIMIT 10
#define SIZE_BITS 3
#define HIDDEN 256

void value_builder_add(struct value_builder *builder, const struct value *value)
{
	bytes_put_number(&builder->items, value->format << SIZE_BITS | ((value->size - 1) & 7));
	bytes_put_number(&builder->items, value->index + (value->hidden ? HIDDEN : 0));
	bytes_put_number(&builder->items, value->number);
	bytes_put_number(&builder->items, value->length);
	vec_append(&builder->items, value->text, value->length);
}

void value_builder_add_text(struct value_builder *builder, enum value_format format,
			    const char *text, uint64_t number)
{
	value_builder_add(builder, &(struct value){ format, sizeof(number), .number = number, text,
						    text ? strlen(text) : 0 });
}

void value_builder_add_number(struct value_builder *builder, uint64_t number)
{
	value_builder_add_text(builder, VALUE_UNSIGNED, NULL, number);
}

const uint8_t *value_builder_finish(struct value_builder *builder)
{
	if (!builder->items.count)
		return NULL;
	builder->list.count = 0;
	bytes_put_number(&builder->list, builder->items.count);
	vec_append(&builder->list, builder->items.items, builder->items.count);
	builder->items.count = 0;
	return builder->list.items;
}

void value_builder_free(struct value_builder *builder)
{
	vec_free(&builder->items);
	vec_free(&builder->list);
}

struct scanner values_begin(const uint8_t *values)
{
	struct scanner head = scanner_over(values, values ? NUMBER_LIMIT : 0);
	size_t size = scan_number(&head);

	return scanner_over(head.at, size);
}

size_t values_size(const uint8_t *values)
{
	return values_begin(values).end - values;
}

bool values_next(struct scanner *scanner, struct value *value)
{
	uint64_t type = scan_number(scanner), index = scan_number(scanner);
	struct scanner text;

	value->format = type >> SIZE_BITS < VALUE_UNKNOWN ? type >> SIZE_BITS : VALUE_UNKNOWN;
	value->size = (type & 7) + 1;
	value->index = index % HIDDEN;
	value->hidden = index & HIDDEN;
	value->number = scan_number(scanner);
	text = scan_part(scanner, scan_number(scanner));
	value->text = (const char *)text.at;
	value->length = scan_left(&text);
	return !scanner->overrun;
}

uint64_t values_next_number(struct scanner *scanner)
{
	struct value value;

	return values_next(scanner, &value) ? value.number : 0;
}

int64_t value_signed(const struct value *value)
{
	unsigned unused = 64 - 8 * value->size;

	return (int64_t)(value->number << unused) >> unused;
}
