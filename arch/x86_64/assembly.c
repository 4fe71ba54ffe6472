#include "arch/assembly.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

static uint8_t register_named(const char *name, size_t length, uint8_t *shift)
{
	static const char *const names[][5] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
		{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsp", "esp", "sp", "spl", "" },  { "rbp", "ebp", "bp", "bpl", "" },
		{ "rsi", "esi", "si", "sil", "" },  { "rdi", "edi", "di", "dil", "" },
	};
	long number = name[0] == 'r' && isdigit(name[1]) ? strtol(name + 1, NULL, 10) : 0;

	if (number >= 8 && number < 16)
		return number;
	for (uint8_t reg = 0; length && reg < 8; reg++) {
		for (int size = 0; size < 5; size++) {
			if (!is_word(name, length, names[reg][size]))
				continue;
			*shift = size == 4 ? 8 : 0;
			return reg;
		}
	}
	return NO_REGISTER;
}

/* These return what follows, or NULL. */
static const char *parse_register(const char *text, uint8_t *reg, uint8_t *shift)
{
	size_t length = strcspn(text, ",):");

	*reg = *text == '%' ? register_named(text + 1, length - 1, shift) : NO_REGISTER;
	return *reg == NO_REGISTER ? NULL : text + length;
}

/* Numbers, and at most one symbol. */
static const char *parse_sum(const char *text, struct written_operand *operand)
{
	while (*text && *text != '(') {
		const char *term = text + (*text == '+');
		size_t length = strcspn(term, "+-(");
		char *end;

		if (isdigit(term[*term == '-'])) {
			operand->displacement += (int64_t)strtoull(term, &end, 0);
			text = end;
		} else if (length && !*operand->symbol && length < sizeof(operand->symbol)) {
			memcpy(operand->symbol, term, length);
			text = term + length;
		} else {
			return NULL;
		}
	}
	return text;
}

/* (BASE,INDEX,SCALE), of which any part may be missing. */
static const char *parse_registers(const char *text, struct written_operand *operand)
{
	uint8_t shift;

	if (!strcmp(text, "(%rip)"))
		return *operand->symbol ? "" : NULL;
	if (*++text != ',')
		text = parse_register(text, &operand->base, &shift);
	if (text && *text == ',')
		text = parse_register(text + 1, &operand->index, &shift);
	if (text && *text == ',' && isdigit(text[1])) {
		operand->scale = text[1] - '0';
		text += 2;
	}
	return text && *text == ')' ? text + 1 : NULL;
}

bool arch_parse_operand(const char *text, struct written_operand *operand)
{
	*operand =
		(struct written_operand){ .base = NO_REGISTER, .index = NO_REGISTER, .scale = 1 };
	if (*text == '%') {
		text = parse_register(text, &operand->base, &operand->shift);
	} else if (*text == '$') {
		text = parse_sum(text + 1, operand);
	} else if (*text) {
		operand->in_memory = true;
		text = parse_sum(text, operand);
		if (text && *text)
			text = parse_registers(text, operand);
	} else {
		return false;
	}
	return text && !*text;
}
