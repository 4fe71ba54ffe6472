#include "user/view/value_text.h"

#include <inttypes.h>

/* Beyond this, a number of no declared format is more likely an address than a count. */
#define LARGEST_COUNT 100000

static void put_hexadecimal(struct output *output, uint64_t number)
{
	output_text(output, number ? "0x" : "");
	output_hexadecimal(output, number, 0);
}

static void put_signed(struct output *output, int64_t number)
{
	output_text(output, number < 0 ? "-" : "");
	output_decimal(output, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

/* A register that holds a small negative int may have zeroes in its upper half. */
static void put_integer(struct output *output, const struct value *value)
{
	int64_t number = (int64_t)value->number;

	if (number >= -LARGEST_COUNT && number <= LARGEST_COUNT)
		put_signed(output, value_signed(value));
	else if (value->number > 0xffff0000 && value->number <= UINT32_MAX)
		put_signed(output, (int32_t)value->number);
	else
		put_hexadecimal(output, value->number);
}

static void put_wrapped(struct output *output, enum quoting quoting, const char *color,
			const char *before, const struct value *value, const char *after)
{
	if (quoting == QUOTE_TERMINAL)
		output_color(output, color);
	output_quoted_text(output, quoting, before);
	output_quoted(output, quoting, value->text, value->length);
	output_quoted_text(output, quoting, after);
	if (quoting == QUOTE_TERMINAL)
		output_color(output, COLOR_RESET);
}

static void put_number(struct output *output, const struct value *value)
{
	double real;

	if (value->format == VALUE_INTEGER) {
		put_integer(output, value);
	} else if (value->format == VALUE_SIGNED) {
		put_signed(output, value_signed(value));
	} else if (value->format == VALUE_UNSIGNED && value->number <= LARGEST_COUNT) {
		output_decimal(output, value->number, 0);
	} else if (value->format == VALUE_OCTAL) {
		output_format(output, "%#" PRIo64, value->number);
	} else if (value->format == VALUE_REAL) {
		memcpy(&real, &value->number, sizeof(real));
		output_format(output, "%f", real);
	} else {
		put_hexadecimal(output, value->number);
	}
}

static void put_value(struct output *output, enum quoting quoting, const struct value *value)
{
	char character = (char)value->number;

	switch (value->format) {
	case VALUE_CHARACTER:
		put_wrapped(output, quoting, COLOR_MAGENTA, "'",
			    &(struct value){ .text = &character, .length = 1 }, "'");
		break;
	case VALUE_STRING:
	case VALUE_STD_STRING:
		put_wrapped(output, quoting, COLOR_MAGENTA, "\"", value, "\"");
		output_text(output, value->format == VALUE_STD_STRING ? "s" : "");
		break;
	case VALUE_ENUMERATOR:
		put_wrapped(output, quoting, COLOR_BLUE, "", value, "");
		break;
	case VALUE_STRUCTURE:
		put_wrapped(output, quoting, COLOR_CYAN, "", value, "");
		output_text(output, value->number ? "{...}" : "{}");
		break;
	case VALUE_UNKNOWN:
		output_text(output, "?");
		break;
	default:
		if (value->length)
			put_wrapped(output, quoting, COLOR_CYAN, "&", value, "");
		else
			put_number(output, value);
	}
}

void output_values(struct output *output, enum quoting quoting, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);
	const char *separator = "";

	for (struct value value; values_next(&scanner, &value);) {
		if (value.hidden)
			continue;
		output_text(output, separator);
		put_value(output, quoting, &value);
		separator = ", ";
	}
}

void output_instant(struct output *output, enum quoting quoting, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);
	struct value value;

	if (values_next(&scanner, &value))
		output_quoted(output, quoting, value.text, value.length);
	if (!values_next(&scanner, &value))
		return;
	output_text(output, " (");
	output_quoted(output, quoting, value.text, value.length);
	output_text(output, ")");
}

static void put_raw_value(struct output *output, const struct value *value)
{
	static const char letters[] = "diuxoc";
	static const char *const names[] = {
		[VALUE_REAL] = "f64",	     [VALUE_POINTER] = "p",
		[VALUE_STRING] = "str",	     [VALUE_STD_STRING] = "std::string",
		[VALUE_ENUMERATOR] = "enum", [VALUE_STRUCTURE] = "struct",
		[VALUE_UNKNOWN] = "unknown",
	};

	if (value->format <= VALUE_CHARACTER) {
		output_format(output, " %c%d: 0x%0*" PRIx64, letters[value->format],
			      8 * value->size, 2 * value->size, value->number);
		return;
	}
	output_format(output, " %s: ", names[value->format]);
	if (value->format == VALUE_STRING || value->format == VALUE_STD_STRING)
		output_quoted(output, QUOTE_TERMINAL, value->text, value->length);
	else
		put_value(output, QUOTE_TERMINAL, value);
}

void output_raw_values(struct output *output, const char *label, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);
	struct value value;

	for (unsigned i = 0; values_next(&scanner, &value); i++) {
		output_format(output, strcmp(label, "args") != 0 ? "  %s" : "  %s[%u]", label, i);
		put_raw_value(output, &value);
		output_text(output, "\n");
	}
}
