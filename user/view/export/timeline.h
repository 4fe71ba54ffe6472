/* The longest of a trace's calls and waits, for the web page. Its memory is bounded. */
#pragma once

#include "user/view/export/string_table.h"
#include "user/view/view.h"

struct timeline_item {
	uint64_t length; /* the key */
	uint64_t start;
	uint64_t queued; /* of a wait */
	char *text; /* a call's values, a wait's cause, or an instant's text; or NULL */
	const char *start_label, *end_label;
	uint32_t task, function, depth;
	uint32_t waker; /* a task, or NO_TASK */
};

typedef VEC(struct timeline_item) timeline_items;

struct timeline {
	struct trace *trace;
	timeline_items slices; /* calls, waits, and instant events of length 0 */
	timeline_items marks;
	struct wait_coverage coverage;
	uint64_t shortest; /* whatever is shorter has been dropped */
	uint64_t dropped_slices, dropped_marks;
	uint64_t first, last; /* the times of all, also of what has been dropped */
};

/* Fills a zeroed timeline. */
void timeline_build(struct timeline *timeline, struct trace *trace,
		    const struct view_request *request);
void timeline_free(struct timeline *timeline);

/* Drops the shortest slices and the latest marks, until at most so many are left. */
void timeline_prune(struct timeline *timeline, size_t most_slices, size_t most_marks);

/* The JSON object that web/lanes.js reads. The table must begin with the empty text. */
void timeline_put_data(struct timeline *timeline, struct output *output,
		       struct string_table *strings);
