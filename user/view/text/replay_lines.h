/* The lines of replay's graph. replay.c decides which there are. */
#pragma once

#include "user/model/waits/stack_at_time.h"
#include "user/view/text/replay_columns.h"
#include "user/view/view.h"

struct replay_frame {
	uint64_t start;
	uint32_t function;
	uint8_t manner;
	bool hidden;
};

struct replay_task {
	uint32_t number;
	struct catalog_task identity;
	struct short_text id_cell;
	const char *name;
	VEC(struct replay_frame) frames; /* hidden ones too */
	size_t depth; /* of those that are not hidden */
	size_t indent; /* levels that its column begins at */
	uint64_t last_line; /* its clock reading */
	bool has_lines;
	struct wait wait; /* the last, for --sched */
	struct wait_clock *clock; /* while the task runs, if durations are split */
	VEC(struct off_cpu) readings; /* of that clock, at each frame's entry */
	struct off_cpu off; /* of the call that ended last */
	bool knows_off;
};

/*
 * For the browser, which keeps lines apart: called just before each line is written. A watched line
 * has a tab in place of its indentation.
 */
struct line_watcher {
	/* Of a whole call on one line, the event is the entry. Returns whether the line counts. */
	bool (*begin_line)(void *context, uint32_t task, size_t depth, const struct event *event);
	void *context;
};

struct line_printer {
	struct trace *trace;
	const struct view_request *request;
	struct output *output;
	bool has_display_triggers;
	const struct replay_task *last_task;
	size_t tasks_with_lines;
	bool has_calls;
	bool splits_durations;
	struct stack_at_time *stack_at_time; /* for --sched */
	struct line_watcher watcher;
};

/* Where a line goes, and the time in its first column, which may be NO_DURATION. */
struct line_place {
	struct replay_task *task;
	const char *task_name;
	size_t depth;
	uint64_t duration;
};

void lines_put_header(struct line_printer *printer);

/* `f() {`, or given its exit, `f();`. */
void lines_put_call(struct line_printer *printer, const struct line_place *place,
		    const struct event *entry, const struct event *exit);
void lines_put_return(struct line_printer *printer, const struct line_place *place,
		      const struct event *exit);
void lines_put_instant(struct line_printer *printer, const struct line_place *place,
		       const struct event *instant);
void lines_put_external(struct line_printer *printer, const struct line_place *place,
			const struct external_event *event);

/* One line of a backtrace. */
void lines_put_backtrace(struct line_printer *printer, const struct line_place *place,
			 const struct event *entry, const char *text);
