/* The ways to show a trace. */
#pragma once

#include "user/model/external_events.h"
#include "user/model/trace.h"
#include "user/model/waits/wait_clock.h"
#include "user/view/output/figures.h"
#include "user/view/script/script.h"

/*
 * Where the time of the functions that were shown went; see hints.h. The strings are the
 * trace's.
 */
struct hint_findings {
	bool is_weighed;
	const char *unnamed_file; /* the path of a file whose functions were shown without names */
	const char *unnamed, *named_caller; /* the costliest of those, and its nearest; or NULL */
	const char *library; /* the path of one whose calls took most of the time; or NULL */
	unsigned library_percent;
};

/* What a view found while it read the trace, for the warnings that follow it. */
struct findings {
	int failure; /* a negative errno, if the view could not be made */
	bool is_empty;
	bool knows_coverage; /* it does not depend on what was probed, or says so itself */
	bool hides_marks; /* the view has no place for marks of lost records and gaps */
	uint64_t lower_bounds; /* how many of the times counted are only lower bounds */
	uint64_t cut_off; /* calls that were in progress when tracing or the time range ended */
	bool is_too_deep_for_perfetto;
	unsigned overhead_percent; /* of the times shown */
	struct wait_coverage waits; /* for a view that tells waiting from running */
	struct wait_coverage other_waits; /* those of the trace that it is compared with */
	struct hint_findings hints;
};

struct diff_policy {
	bool is_signed; /* in the order of rows */
	bool in_percent;
	bool is_full;
	unsigned sort_column; /* 0 the base, 1 the other, 2 the difference */
};

/* The options of all views. Each view reads only those that apply to it. */
struct view_request {
	column_set columns;
	bool shows_sources, hides_values;

	column_set leading_columns; /* of replay, before the others */
	bool no_merge, no_comment, names_libraries, separates_tasks;
	bool explains_waits; /* --sched */
	bool hidden_waits_split; /* a call that waited gets two lines, even if the wait gets none */
	uint32_t task_indent; /* levels that each further task is moved by */
	external_events external;

	struct row_order order;
	enum table_format format;
	struct trace *other; /* to compare with */
	struct diff_policy policy;
	double threshold; /* a share of the samples, from 0 to 1 */

	struct pattern *explained; /* explain's function, or NULL */
	const char *focus; /* graph's function, or NULL */
	bool begins_with_report; /* of tui */
	struct script *script;
	uint64_t sample; /* for a flame graph; 0 to choose one */
	const char *command_line; /* for the web page, whose reader must know its filters */
	const char *command; /* its name, which decides on the hints; NULL for none */
	const char *recording; /* -d, or empty; NULL if no further command can read it */
};

struct view {
	const struct column *columns; /* NULL if -f does not apply */
	void (*show)(struct trace *trace, const struct view_request *request, struct output *output,
		     struct findings *findings);
	const char *name_key; /* what -s calls the rows' names */
};

/* FILE:LINE in grey between `before` and `after`, if the function's source is known. */
void view_put_source(struct output *output, struct trace *trace, uint32_t function,
		     const char *before, const char *after);

/* The text of any event but an entry, an exit or a switch. */
void view_put_instant(struct output *output, enum quoting quoting, const struct trace *trace,
		      const struct event *instant);

/* What the entry or the exit of a wait is called when it stands alone. */
const char *view_switch_text(const struct trace *trace, const struct event *event);

/* Whether a view that lists events has one for an entry. */
static inline bool entry_has_line(const struct event *entry)
{
	return entry->manner == ENTRY_CALLED || entry->manner == ENTRY_RESUMED ||
	       entry->manner == ENTRY_EARLIER;
}

/* Whether an instant event says that calls are missing. */
static inline bool is_mark(const struct event *instant)
{
	return instant->kind == EVENT_LOST || instant->kind == EVENT_GAP ||
	       instant->kind == EVENT_DAMAGED;
}
