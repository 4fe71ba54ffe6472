/* Says which function and which line of source an address in a module's code belongs to. */
#pragma once

#include "user/symbols/module.h"

struct code_place {
	char *symbol; /* as in the file; NULL if no function with a name is there */
	uint64_t start; /* of that function */
	char *file; /* or NULL */
	uint32_t line;
};

struct code_places;

/* With `debug_files`, separate debug information is looked for too, which may take long. */
struct code_places *code_places_create(struct module *module, bool debug_files);
void code_places_free(struct code_places *places);

/* The answer is remembered, and lasts as long as `places`. */
const struct code_place *code_places_find(struct code_places *places, uint64_t address);
