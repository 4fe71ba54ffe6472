/* The columns to the left of replay's graph. */
#pragma once

#include "user/model/waits/wait_clock.h"
#include "user/view/text/column_tables.h"

/* The row that the cells are made from. */
struct replay_line {
	const struct trace *trace;
	const struct catalog_task *task;
	const struct short_text *id_cell;
	const char *task_name;
	const struct event *event; /* for a whole call on one line, its entry */
	uint64_t duration, delta; /* or NO_DURATION */
	const struct off_cpu *off; /* of the duration; NULL if it is unknown */
	bool is_backtrace;
};

struct short_text replay_columns_id_cell(uint32_t id);

/* Writes the cells of these replay_columns, with a space before each. */
void replay_columns_put(struct output *output, column_set columns, const struct replay_line *line);

/* Whether any of the columns shows a part of the duration. */
bool replay_columns_split(column_set columns);
