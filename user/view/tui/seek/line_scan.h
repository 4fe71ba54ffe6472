/* The lines of `replay` from any time on, one by one and with what they are about. */
#pragma once

#include "user/view/tui/seek/walk.h"
#include "user/view/view.h"

/* Identifies a line, and orders the lines. */
struct line_key {
	uint64_t time;
	uint32_t rank; /* among the lines of that time */
};

struct scanned_line {
	struct line_key at;
	struct call_id call; /* of an instant event: its own time, and UINT32_MAX as function */
	struct call_id caller; /* if there is none, likewise, and the time is 0 */
	size_t depth;
	bool is_exit, is_folded;
	char *text; /* with a tab in place of the indentation */
};

struct line_scan {
	const struct chunk_map *map;
	const struct folds *folds; /* or NULL */
	const struct view_request *request;
	bool is_colored;
	struct findings findings;
	/* Returns whether it wants more. It only borrows the text. */
	bool (*visit)(void *context, const struct scanned_line *line);
	void *context;
};

/* Returns whether it has come to the end of the trace. */
bool line_scan_run(struct line_scan *scan, uint64_t from);

static inline int line_keys_compare(struct line_key a, struct line_key b)
{
	return compare_numbers(a.time, b.time) ?: compare_numbers(a.rank, b.rank);
}
