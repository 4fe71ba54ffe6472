/* The busiest functions of a recording that is being made, as a table for each interval. */
#pragma once

#include "user/store/catalog.h"
#include "user/store/event.h"
#include "user/symbols/demangle.h"
#include "user/view/output/figures.h"
#include "user/view/text/column_tables.h"

struct top_request {
	column_set columns;
	struct row_order order;
	uint64_t interval;
	enum demangling demangling;
};

struct top;

/* On a terminal each table takes the place of the last. */
struct top *top_create(const struct top_request *request);

/* These four make an observer of the recorder. */
int top_begin(void *top, const struct catalog *catalog);
void top_put(void *top, uint32_t task, const struct event *event);
bool top_tick(void *top, uint64_t settled);
void top_end(void *top);

/* Waits for the output to be written, and frees. */
int top_finish(struct top *top);
