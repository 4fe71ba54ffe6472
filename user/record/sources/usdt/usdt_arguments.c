#include "user/record/sources/usdt/usdt_arguments.h"

#include <inttypes.h>
#include <stdio.h>

#include "arch/assembly.h"
#include "user/base/text.h"
#include "user/store/values.h"

/* Beyond this, an unsigned number of a pointer's size is more likely an address than a count. */
#define LARGEST_COUNT ((1 << 22) - 1)

static struct usdt_operand locate(const struct module *module, const struct usdt_site *site,
				  const struct written_operand *written, uint8_t size)
{
	struct usdt_operand operand = { written->displacement,
					written->in_memory ? USDT_MEMORY : USDT_SUM,
					size,
					written->base,
					written->index,
					written->scale };
	uint64_t address;

	if (!*written->symbol)
		return operand;
	if (!module_find_only_symbol(module, written->symbol, &address))
		return (struct usdt_operand){ 0 };
	operand.displacement += (int64_t)(address - site->address);
	operand.relative = true;
	return operand;
}

/* SIZE@OPERAND. The size is negative for a signed number, and `f` follows it for a real one. */
static void parse_one(const struct module *module, const struct usdt_site *site, const char *text,
		      struct usdt_arguments *arguments)
{
	size_t i = arguments->layout.count++;
	struct written_operand written;
	char *end;
	long size = strtol(text, &end, 10);

	arguments->types[i].is_real = end != text && *end == 'f';
	end += arguments->types[i].is_real;
	if (*end == '@')
		text = end + 1;
	else
		size = sizeof(long);
	arguments->types[i].is_signed = size < 0;
	size = size < -8 ? 0 : labs(size);
	if (size < (arguments->types[i].is_real ? 4 : 1) || size > 8 ||
	    !arch_parse_operand(text, &written))
		return;
	arguments->types[i].shift = written.shift;
	arguments->layout.operands[i] = locate(module, site, &written, size);
}

/* Blanks part the arguments, except between brackets. Returns NULL at the end. */
static char *next_argument(char **rest)
{
	char *start = *rest + strspn(*rest, " "), *end = start + strcspn(start, " [");

	if (*end == '[')
		end += strcspn(end, "]");
	end += strcspn(end, " ");
	*rest = end + !!*end;
	*end = 0;
	return *start ? start : NULL;
}

void usdt_arguments_parse(const struct module *module, const struct usdt_site *site,
			  struct usdt_arguments *arguments)
{
	char *list = text_copy(site->arguments), *rest = list;

	*arguments = (struct usdt_arguments){ 0 };
	for (char *text; arguments->layout.count < USDT_ARGUMENTS && (text = next_argument(&rest));)
		parse_one(module, site, text, arguments);
	free(list);
}

static bool is_text(const char *bytes, size_t length)
{
	int trailing = 0;

	for (size_t i = 0; i < length; i++) {
		uint8_t byte = bytes[i];

		if (trailing ? (byte & 0xc0) != 0x80 :
			       (byte < ' ' && byte != '\n' && byte != '\t') ||
				       (byte >= 0x7f && byte < 0xc2) || byte > 0xf4)
			return false;
		trailing =
			trailing ? trailing - 1 : (byte >= 0xc2) + (byte >= 0xe0) + (byte >= 0xf0);
		if (trailing && i + 1 == length)
			return length == USDT_TEXT_BYTES - 1;
	}
	return length;
}

/* A constant that the program has not touched yet is in no page that BPF could read. */
static struct scanner pointee(const struct usdt_value *value, const struct module *module,
			      uint64_t bias)
{
	const struct segment *segment = module_segment(module, value->number - bias);

	if (value->reading == USDT_POINTER)
		return scanner_over(value->text, sizeof(value->text));
	return segment && !segment->writable && value->number > LARGEST_COUNT ?
		       module_bytes(module, value->number - bias) :
		       scanner_over(NULL, 0);
}

/* A probe has no types, so the address is shown as well as the text that it seems to lead to. */
static void put_word(FILE *out, const struct usdt_value *value, bool is_signed, struct scanner text)
{
	const size_t most = USDT_TEXT_BYTES - 1;
	size_t room = scan_left(&text) < most ? scan_left(&text) : most;
	size_t length = room ? strnlen((const char *)text.at, room) : 0;

	if (room || (!is_signed && value->number > LARGEST_COUNT))
		fprintf(out, "0x%" PRIx64, (uint64_t)value->number);
	else
		fprintf(out, "%" PRId64, (int64_t)value->number);
	if (is_text((const char *)text.at, length))
		fprintf(out, " \"%.*s%s\"", (int)length, text.at, length == most ? "..." : "");
}

static void put_real(FILE *out, uint64_t bits, size_t size)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} real = { bits };

	fprintf(out, "%g", size == sizeof(double) ? real.wide : real.narrow);
}

char *usdt_arguments_describe(const struct usdt_arguments *arguments,
			      const struct usdt_value *values, const struct module *module,
			      uint64_t bias)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (size_t i = 0; out && i < arguments->layout.count; i++) {
		struct value value = { .size = arguments->layout.operands[i].size ?: 8 };

		value.number = values[i].number >> arguments->types[i].shift &
			       UINT64_MAX >> (64 - 8 * value.size);
		fprintf(out, "%sarg%zu=", i ? ", " : "", i + 1);
		if (values[i].reading == USDT_UNREAD)
			fputc('?', out);
		else if (arguments->types[i].is_real)
			put_real(out, value.number, value.size);
		else if (value.size == sizeof(void *))
			put_word(out, &values[i], arguments->types[i].is_signed,
				 pointee(&values[i], module, bias));
		else
			fprintf(out, "%" PRId64,
				arguments->types[i].is_signed ? value_signed(&value) :
								(int64_t)value.number);
	}
	if (out)
		fclose(out);
	return text ?: text_copy("");
}
