/* Builds a callback's context out of an event's values, which must outlast it. */
#pragma once

#include "user/store/catalog.h"
#include "user/store/values.h"
#include "user/view/script/interpreter.h"

/* A zeroed one is empty. */
struct fields {
	field_vec list;
	name_vec made; /* texts that were allocated for the fields */
	struct catalog keys; /* used only as a set of the keys that came from a recording */
};

/* These add nothing if there is no value to show. */
void fields_add_arguments(struct fields *fields, const uint8_t *values);
void fields_add_result(struct fields *fields, const uint8_t *values);

/* The further values of a lifecycle event. */
void fields_add_named(struct fields *fields, struct scanner *values);

void fields_clear(struct fields *fields);
void fields_free(struct fields *fields);
