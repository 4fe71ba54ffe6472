#include "user/cli/options/unused_options.h"

#include "user/base/error.h"
#include "user/base/text.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool shows_graph(const struct options *options)
{
	return options->command->bit & (COMMAND_REPLAY | COMMAND_LIVE | COMMAND_TUI) &&
	       !options->flat;
}

static bool has_colors(const struct options *options)
{
	return shows_graph(options) ||
	       (options->command->bit & (COMMAND_REPORT | COMMAND_GRAPH | COMMAND_DUMP) &&
		options->format <= FORMAT_HTML) ||
	       options->reports_too;
}

/* The cause, to follow "has no effect"; or NULL. */
static const char *why_unused(const struct options *options, const char *name)
{
	const struct command *command = options->command;
	const struct {
		bool holds;
		const char *cause;
		const char *const *names;
	} rules[] = {
		{ options->flat, "with --flat",
		  NAMES("srcline", "libname", "task-newline", "column-*") },
		{ !options->column_view, "without --column-view", NAMES("column-offset") },
		{ !options->other_recording, "without --diff",
		  NAMES("diff-policy", "sort-column") },
		{ options->by_task && command->bit == COMMAND_GRAPH, "with --task",
		  NAMES("srcline") },
		{ options->shows_samples, "with --samples", NAMES("event-full", "kernel*") },
		{ options->style.coloring == COLORING_ALWAYS && !has_colors(options),
		  "on this output, which has no colours", NAMES("color") },
		{ options->selection.engine == ENGINE_BPF, "on the bpf engine",
		  NAMES("libmcount-path") },
		{ options->keeps_recording, "with --record", NAMES("with-syms") },
		{ command->bit == COMMAND_LIVE && options->selection.engine == ENGINE_NONE &&
			  !options->selection.events.tracepoints.count,
		  "with --engine=none, which gives no graph",
		  NAMES("output-fields", "flat", "sched", "lifecycle", "unwinds", "extern", "net",
			"srcline", "libname", "task-newline", "column-*", "event-full") },
		{ options->dry_run, "with --dry-run",
		  NAMES("duration", "time", "no-randomize-addr", "max-size", "ring", "snapshot-on",
			"host", "port") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].holds && text_in_list(name, rules[i].names))
			return rules[i].cause;
	return NULL;
}

void unused_options_mention(const struct options *options)
{
	vec_each(given, &options->given) {
		const char *cause = why_unused(options, given->entry->name);

		if (cause)
			notice("--%s has no effect %s", given->entry->name, cause);
	}
	if (filter_spec_actions(&options->filter) & ACTION_COLOR && !shows_graph(options) &&
	    options->command->bit != COMMAND_RECORD)
		notice("the action color= has no effect but on the graph of replay");
}
