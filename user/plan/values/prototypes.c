#include "user/plan/values/prototypes.h"

#include "user/base/text.h"
#include "user/plan/values/constants.h"

static const struct {
	const char *word;
	struct parameter parameter;
} types[] = {
	{ "int", { 'd', .size = sizeof(int) } },
	{ "long", { 'd', .size = sizeof(long) } },
	{ "short", { 'u', .size = sizeof(short) } },
	{ "uint", { 'u', .size = sizeof(int) } },
	{ "size", { 'u', .size = sizeof(size_t) } },
	{ "hex", { 'x', .size = sizeof(long) } },
	{ "mode", { 'o', .size = sizeof(int) } },
	{ "char", { 'c', .size = sizeof(char) } },
	{ "char_or_eof", { 'c', .size = sizeof(int) } },
	{ "ptr", { 'p', .size = sizeof(void *) } },
	{ "str", { 's', .size = sizeof(char *) } },
	{ "float", { 'f', .size = sizeof(float) } },
	{ "double", { 'f', .size = sizeof(double) } },
	{ "long_double", { 'f', .size = sizeof(long double) } },
};

static struct parameter parse_type(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(types[i].word, word))
			return types[i].parameter;
	return (struct parameter){ 'e', .size = sizeof(int), .enumeration = constants_find(word) };
}

static struct place allocate_place(struct allocation *allocation, const struct parameter *parameter)
{
	struct shape shape = { parameter->size, parameter->size };
	enum scalar_kind kind = parameter->size > sizeof(double) ? SCALAR_EXTENDED : SCALAR_REAL;

	arch_shape_add(&shape, 0, shape.size, parameter->format == 'f' ? kind : SCALAR_INTEGER);
	return arch_allocate(allocation, &shape);
}

static void parse_types(const char *list, struct signature *signature)
{
	char *copy = text_copy(list), *rest = NULL;
	struct allocation allocation = { 0 };
	struct parameter *result = &signature->result;
	const char *word = strtok_r(copy, " ", &rest);

	for (; word && *word != '='; word = strtok_r(NULL, " ", &rest)) {
		struct parameter parameter = parse_type(word);

		parameter.place = allocate_place(&allocation, &parameter);
		vec_push(&signature->parameters, parameter);
	}
	if (word) {
		*result = parse_type(rest);
		result->place = arch_result_place(result->format == 'f', result->size);
	}
	free(copy);
}

static bool declares(const char *line, const char *symbol)
{
	for (size_t length, wanted = strlen(symbol);; line += length + 1) {
		length = strcspn(line, " :");
		if (length == wanted && !memcmp(line, symbol, length))
			return true;
		if (line[length] != ' ')
			return false;
	}
}

bool prototypes_find(const char *symbol, struct signature *signature)
{
	for (const char *const *line = prototype_lines; *line; line++) {
		if (declares(*line, symbol)) {
			parse_types(strchr(*line, ':') + 1, signature);
			return true;
		}
	}
	return false;
}
