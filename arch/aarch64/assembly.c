#include "arch/assembly.h"

#include <ctype.h>
#include <stdlib.h>

#include "arch/aarch64/encoding.h"

/* These return what follows, or NULL. */
static const char *parse_register(const char *text, uint8_t *reg)
{
	char *end;
	long number;

	if (!strncmp(text, "sp", 2)) {
		*reg = STACK_POINTER;
		return text + 2;
	}
	if (*text != 'x' && *text != 'w')
		return NULL;
	if (!strncmp(text + 1, "zr", 2))
		return text + 3;
	number = strtol(text + 1, &end, 10);
	*reg = number;
	return isdigit(text[1]) && number < STACK_POINTER ? end : NULL;
}

static const char *parse_number(const char *text, int64_t *number)
{
	char *end;

	text += *text == '#';
	*number = (int64_t)strtoull(text, &end, 0);
	return isdigit(text[*text == '-']) ? end : NULL;
}

/* [BASE], [BASE, OFFSET] or [BASE, INDEX] */
static const char *parse_address(const char *text, struct written_operand *operand)
{
	text = parse_register(text + 1, &operand->base);
	if (text && *text == ',') {
		text += 1 + strspn(text + 1, " ");
		text = *text == 'x' ? parse_register(text, &operand->index) :
				      parse_number(text, &operand->displacement);
	}
	return text && *text == ']' ? text + 1 : NULL;
}

bool arch_parse_operand(const char *text, struct written_operand *operand)
{
	*operand = (struct written_operand){
		.base = NO_REGISTER, .index = NO_REGISTER, .scale = 1, .in_memory = *text == '['
	};
	if (operand->in_memory)
		text = parse_address(text, operand);
	else if (isalpha(*text))
		text = parse_register(text, &operand->base);
	else
		text = parse_number(text, &operand->displacement);
	return text && !*text;
}
