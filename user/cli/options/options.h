/* What the command line asks for. option_table.c says which option sets what. */
#pragma once

#include "user/cli/options/command_table.h"
#include "user/cli/options/option_entry.h"
#include "user/plan/selection/selection.h"
#include "user/record/tasks/observer.h"
#include "user/spec/storage_spec.h"
#include "user/view/view.h"

/* In the order of format_names. */
enum format {
	FORMAT_NORMAL,
	FORMAT_HTML,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_CHROME,
	FORMAT_FLAME_GRAPH,
	FORMAT_GRAPHVIZ,
	FORMAT_MERMAID,
	FORMAT_SVG,
	FORMAT_PERFETTO,
	FORMAT_PPROF,
};

extern const char *const format_names[];

struct given_option {
	const struct option_entry *entry;
	const char *argument;
};

struct options {
	const struct command *command;
	bool names_command; /* otherwise the command is live by default */
	char **program; /* with its arguments */
	char *command_line; /* all of it, quoted as for a shell */
	VEC(struct given_option) given;
	VEC(char *) cleared; /* the patterns that came with @clear */
	observer_vec observers; /* that the command adds to a recording */
	struct filter_change filter_change; /* set by the agent, for the recorder */
	VEC(char **) file_words; /* of each --opt-file */
	const char *recording; /* NULL for the default */
	const char *other_recording; /* --diff */
	const char *symbol_folder; /* --with-syms */
	const char *script; /* -S */
	const char *fields, *sort_keys; /* -f and -s */
	const char *average; /* `total-` or `self-`, or NULL */
	struct filter_spec filter;
	struct selection selection;
	struct storage_spec storage;
	struct trace_query query;
	struct view_request view;
	struct output_style style;
	enum format format;
	uint32_t column_offset;
	bool column_view, flat, by_task, by_wait, symbols;
	bool reports_too, keeps_recording, streams; /* of live */
	uint64_t duration, interval;
	bool overhead_is_given;
	bool fixes_addresses, prints_times;
	bool shows_lifecycle, shows_unwinds;
	bool shows_samples, lists_events;
	bool dry_run, help, version;
	bool always_so; /* set by options that ask for what uktrace does anyway */
};

void options_free(struct options *options);
