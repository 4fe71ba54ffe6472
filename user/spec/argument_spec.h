/* The grammar of -A and -R: FUNCTION[@ITEM,...], with items such as arg1/x32%rdi or retval/s. */
#pragma once

#include "user/spec/pattern.h"

#define ARGUMENT_NAME_SIZE 128

enum argument_source {
	ARGUMENT_INTEGER, /* argN */
	ARGUMENT_REAL, /* fpargN */
	ARGUMENT_RESULT, /* retval */
};

struct argument {
	enum argument_source source;
	uint8_t index; /* from 1; 0 for a result */
	char format; /* one of `diuxopcfsS`, `e` for an enumeration or `t` for a structure */
	uint32_t size; /* in bytes; 0 for a string */
	uint32_t stack_slot; /* the N of %stack+N, from 1; else 0 */
	char registers[32]; /* as written behind the %, with + between several; else empty */
	char type[ARGUMENT_NAME_SIZE]; /* of an enumeration or a structure */
	bool is_exact; /* its rule named the function, and was no expression */
};

typedef VEC(struct argument) argument_vec;

/* The rules of one kind, in the order given. A zeroed spec has none. */
struct argument_spec {
	pattern_vec patterns;
	VEC(argument_vec) items; /* for each pattern; empty means those of the signature */
};

/* Appends comma-separated items. With `module`, one other word is allowed and stored there. */
int arguments_parse(const char *list, argument_vec *arguments, char **module);

/* Adds one rule. */
int argument_spec_add(struct argument_spec *spec, const char *text, enum matching matching);
void argument_spec_free(struct argument_spec *spec);

/*
 * Adds what the rules ask of a function to `arguments`, in the order written. An item replaces one
 * for the same place, unless only that one is exact. `known` stands in for rules without items.
 */
void argument_spec_apply(struct argument_spec *spec, const struct subject *function,
			 const argument_vec *known, argument_vec *arguments);
