/* A condition on an argument, as in `if:arg1>3`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct condition {
	uint8_t index; /* the N of argN; 0 if there is no condition */
	uint8_t comparison;
	int64_t operand;
};

/* Parses what follows `if:`. */
int condition_parse(const char *text, struct condition *condition);
bool condition_holds(const struct condition *condition, int64_t argument);
