/* Python's functions as the recorder knows them: their names, whose they are, and their values. */
#pragma once

#include "user/record/tasks/binaries.h"
#include "user/store/values.h"

/* Which of a function's values are recorded. */
struct python_request {
	argument_vec items;
	bool all;
};

struct python_function {
	struct python_functions *functions;
	char *name, *file, *key;
	uint32_t line, size; /* of its definition; a line of 0 is unknown */
	uint32_t number; /* in the catalog, once it has been shown */
	bool is_own; /* the program's, and not a library's */
	bool is_builtin;
	bool is_selected; /* -U does not name it */
	struct python_request arguments, result;
	uint32_t compared; /* the set of N for which a condition asks about argN */
};

typedef VEC(char *) python_names;

/* It begins zeroed but for the first. */
struct python_functions {
	struct binaries *binaries;
	VEC(struct python_function *) all;
	struct text_set keys;
	python_names folders, packages; /* that hold the program's own code */
};

/* Notes where a program lies, given sys.path[0] and what -m names. */
void python_functions_add_program(struct python_functions *functions, const char *folder,
				  const char *module);

/* The same definition gives the same function. One written in C has an empty file. */
struct python_function *python_functions_define(struct python_functions *functions, uint32_t line,
						uint32_t size, const char *module, const char *name,
						const char *file);

/* Its number in the catalog, to which it is added the first time. */
uint32_t python_function_number(struct python_function *function);
void python_functions_free(struct python_functions *functions);

static inline bool python_function_has_values(const struct python_function *function)
{
	return function->arguments.all || function->arguments.items.count || function->result.all ||
	       function->result.items.count || function->compared;
}
