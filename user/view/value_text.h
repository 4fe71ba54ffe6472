/* Arguments and results as text, in uftrace's formats. */
#pragma once

#include "user/store/values.h"
#include "user/view/output/quoting.h"

/* The items of a list, with commas between them. Only QUOTE_TERMINAL gets colours. */
void output_values(struct output *output, enum quoting quoting, const uint8_t *values);

/* `NAME (DETAILS)`, from the values of an EVENT_INSTANT. */
void output_instant(struct output *output, enum quoting quoting, const uint8_t *values);

/* A line for each item, with its type and its bits; `label` is `args` or `retval`. */
void output_raw_values(struct output *output, const char *label, const uint8_t *values);
