/* For each key, a value that changes over time. A zeroed history is empty. */
#pragma once

#include "user/base/table.h"

struct history {
	struct table changes; /* by key: a list in the order of time */
};

/* Of changes at the same time, the one that is added last counts. */
void history_add(struct history *history, uint64_t key, uint64_t time, uint64_t value);

/* The value at `time`. An earlier time gives the first value, and an unknown key `otherwise`. */
uint64_t history_find(const struct history *history, uint64_t key, uint64_t time,
		      uint64_t otherwise);
void history_free(struct history *history);
