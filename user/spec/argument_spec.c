#include "user/spec/argument_spec.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/text.h"

#define LARGEST_STRUCTURE 65535
#define MOST_ARGUMENTS 1024 /* far more than an engine reads, and it says so */

static bool skip(char **at, const char *word)
{
	bool is_there = text_starts_with(*at, word);

	*at += is_there ? strlen(word) : 0;
	return is_there;
}

static unsigned long take_number(char **at)
{
	return isdigit((unsigned char)**at) ? strtoul(*at, at, 10) : 0;
}

static bool take_source(char **at, struct argument *argument)
{
	unsigned long index;

	argument->source = ARGUMENT_RESULT;
	if (skip(at, "retval"))
		return true;
	argument->source = skip(at, "fp") ? ARGUMENT_REAL : ARGUMENT_INTEGER;
	if (!skip(at, "arg"))
		return false;
	argument->index = index = take_number(at);
	return index && index <= UINT8_MAX;
}

static bool take_bits(char **at, struct argument *argument)
{
	unsigned long bits = take_number(at);

	if (!bits)
		return true;
	argument->size = bits / 8;
	if (argument->format == 'f')
		return bits == 32 || bits == 64 || bits == 80;
	return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static bool take_type(char **at, struct argument *argument)
{
	size_t length;

	if (!skip(at, ":"))
		return argument->format == 't';
	length = strcspn(*at, "%");
	snprintf(argument->type, sizeof(argument->type), "%.*s", (int)length, *at);
	*at += length;
	return true;
}

static bool take_format(char **at, struct argument *argument)
{
	unsigned long size;

	if (argument->source == ARGUMENT_REAL) {
		skip(at, "f");
		return take_bits(at, argument);
	}
	if (!**at || !strchr("diuxopcfsSet", **at))
		return false;
	argument->format = *(*at)++;
	switch (argument->format) {
	case 's':
	case 'S':
		argument->size = 0;
		return true;
	case 't':
		argument->size = size = take_number(at);
		return size <= LARGEST_STRUCTURE && take_type(at, argument);
	case 'e':
		return take_type(at, argument);
	case 'c':
		argument->size = 1;
		return take_bits(at, argument);
	default:
		return take_bits(at, argument);
	}
}

static bool take_place(char *at, struct argument *argument)
{
	if (skip(&at, "stack")) {
		skip(&at, "+");
		argument->stack_slot = take_number(&at);
		return argument->stack_slot && !*at;
	}
	return *at && snprintf(argument->registers, sizeof(argument->registers), "%s", at) <
			      (int)sizeof(argument->registers);
}

static int add_item(char *item, argument_vec *arguments, char **module)
{
	struct argument argument = { .size = sizeof(uint64_t) };
	char *at = item;
	bool is_item = take_source(&at, &argument) && (!*at || *at == '/' || *at == '%');

	if (!is_item && module && !*module && *item && !strpbrk(item, "/%=")) {
		*module = text_copy(item);
		return 0;
	}
	argument.format = argument.source == ARGUMENT_REAL ? 'f' : 'd';
	if (!is_item || (skip(&at, "/") && !take_format(&at, &argument)) ||
	    (skip(&at, "%") ? !take_place(at, &argument) : *at))
		return fail(EINVAL,
			    "bad value '%s': write argN, fpargN or retval, then perhaps "
			    "/FORMAT and %%REGISTER or %%stack+N, as in arg1/x32",
			    item);
	vec_push(arguments, argument);
	return 0;
}

int arguments_parse(const char *list, argument_vec *arguments, char **module)
{
	char *copy = text_copy(list), *rest = copy;
	int status = 0;

	while (rest && !status)
		status = add_item(strsep(&rest, ","), arguments, module);
	free(copy);
	return status;
}

int argument_spec_add(struct argument_spec *spec, const char *text, enum matching matching)
{
	const char *at = strchrnul(text, '@');
	argument_vec items = { 0 };
	char *module = NULL, *pattern;
	int status = *at ? arguments_parse(at + 1, &items, &module) : 0;

	pattern = text_format("%.*s%s%s", (int)(at - text), text, module ? "@" : "", module ?: "");
	if (!status)
		status = patterns_add_as(&spec->patterns, pattern, false, matching);
	if (status)
		vec_free(&items);
	else
		vec_push(&spec->items, items);
	free(pattern);
	free(module);
	return status;
}

void argument_spec_free(struct argument_spec *spec)
{
	vec_each(items, &spec->items)
		vec_free(items);
	vec_free(&spec->items);
	patterns_free(&spec->patterns);
}

static bool share_place(const struct argument *a, const struct argument *b)
{
	if (a->stack_slot || b->stack_slot || *a->registers || *b->registers)
		return a->stack_slot == b->stack_slot && !strcasecmp(a->registers, b->registers);
	return a->source == b->source && a->index == b->index;
}

static void merge(argument_vec *arguments, struct argument argument, bool is_exact)
{
	argument.is_exact = is_exact;
	vec_each(earlier, arguments) {
		if (!share_place(earlier, &argument))
			continue;
		if (is_exact || !earlier->is_exact)
			*earlier = argument;
		return;
	}
	if (arguments->count < MOST_ARGUMENTS)
		vec_push(arguments, argument);
}

void argument_spec_apply(struct argument_spec *spec, const struct subject *function,
			 const argument_vec *known, argument_vec *arguments)
{
	for (size_t i = 0; i < spec->patterns.count; i++) {
		struct pattern *pattern = &spec->patterns.items[i];
		const argument_vec *items =
			spec->items.items[i].count ? &spec->items.items[i] : known;

		if (!pattern_matches(pattern, function))
			continue;
		vec_each(item, items)
			merge(arguments, *item, !pattern->regex && !pattern->is_glob);
	}
}
