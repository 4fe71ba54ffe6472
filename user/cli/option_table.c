#include "user/cli/option_table.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/cli/commands.h"

#define RECORDING (COMMAND_RECORD | COMMAND_LIVE)
#define SHOWING (COMMAND_REPLAY | COMMAND_REPORT | COMMAND_LIVE)
#define FILTERING (RECORDING | SHOWING)
#define ANY (FILTERING | COMMAND_INFO)
#define FLAG(member) NULL, offsetof(struct options, member)

static int index_in(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (!strcmp(words[i], word))
			return i;
	return -1;
}

/* As in uftrace, a list has `;` between its patterns, and `-F '!name'` means `-N name`. */
static int add_patterns(const char *list, pattern_vec *patterns, bool negative,
			pattern_vec *excluded)
{
	int status;

	do {
		size_t length = strcspn(list, ";");
		char *text = text_copy_part(list, length);

		if (excluded && *text == '!')
			status = patterns_add(excluded, text + 1, false);
		else
			status = patterns_add(patterns, text, negative);
		free(text);
		list += length + strspn(list + length, ";");
	} while (!status && *list);
	return status;
}

static int take_only(struct options *options, const char *list)
{
	return add_patterns(list, &options->filter.only, false, &options->filter.never);
}

static int take_never(struct options *options, const char *list)
{
	return add_patterns(list, &options->filter.never, false, NULL);
}

static int take_patch(struct options *options, const char *list)
{
	return add_patterns(list, &options->selection.functions, false, NULL);
}

static int take_unpatch(struct options *options, const char *list)
{
	return add_patterns(list, &options->selection.functions, true, NULL);
}

static int take_depth(struct options *options, const char *text)
{
	return parse_depth(text, &options->filter.depth);
}

static int take_shortest(struct options *options, const char *text)
{
	return parse_duration(text, &options->filter.shortest);
}

static int take_smallest(struct options *options, const char *text)
{
	return parse_size(text, &options->filter.smallest);
}

static int take_recording(struct options *options, const char *path)
{
	options->recording = path;
	return *path ? 0 : fail(EINVAL, "-d needs the name of a file");
}

static int take_fields(struct options *options, const char *fields)
{
	options->fields = fields;
	return 0;
}

static const char *const words_for_yes[] = { "yes", "true", "on", "1", NULL };
static const char *const words_for_no[] = { "no", "false", "off", "0", NULL };

static int take_color(struct options *options, const char *word)
{
	if (text_in_list(word, words_for_yes))
		options->style.coloring = COLORING_ALWAYS;
	else if (text_in_list(word, words_for_no))
		options->style.coloring = COLORING_NEVER;
	else if (!strcmp(word, "auto"))
		options->style.coloring = COLORING_AUTO;
	else
		return fail(EINVAL, "bad --color '%s': give yes, no or auto", word);
	return 0;
}

static int take_demangling(struct options *options, const char *word)
{
	if (!strcmp(word, "simple"))
		options->selection.demangling = DEMANGLE_SIMPLE;
	else if (!strcmp(word, "full"))
		options->selection.demangling = DEMANGLE_FULL;
	else if (text_in_list(word, words_for_no))
		options->selection.demangling = DEMANGLE_NONE;
	else
		return fail(EINVAL, "bad --demangle '%s': give simple, full or no", word);
	return 0;
}

static int take_engine(struct options *options, const char *word)
{
	int engine = index_in(engine_names, word);

	if (engine < 0)
		return fail(EINVAL, "bad --engine '%s': give auto, bpf or mcount", word);
	options->selection.engine = engine;
	return 0;
}

static int take_runtime_folder(struct options *options, const char *path)
{
	options->selection.runtime_folder = path;
	return *path ? 0 : fail(EINVAL, "--libmcount-path needs the name of a folder");
}

static int take_probes(struct options *options, const char *word)
{
	int style = index_in(probe_style_names, word);

	if (style < 0)
		return fail(EINVAL, "bad --probes '%s': give planned, fast or classic", word);
	options->selection.style = style;
	return 0;
}

/* --help begins a new group wherever the commands change. */
const struct option_entry option_table[] = {
	{ "filter", 'F', "FUNC", FILTERING, "Only these functions, and what they call", take_only },
	{ "notrace", 'N', "FUNC", FILTERING, "Not these functions, nor what they call",
	  take_never },
	{ "depth", 'D', "DEPTH", FILTERING, "At most DEPTH levels, from each -F match",
	  take_depth },
	{ "time-filter", 't', "TIME", FILTERING, "No calls shorter than TIME, such as 1.5ms",
	  take_shortest },
	{ "size-filter", 'Z', "SIZE", FILTERING, "No functions of fewer than SIZE bytes",
	  take_smallest },
	{ "no-libcall", 0, NULL, FILTERING, "No library calls", FLAG(filter.no_library_calls) },
	{ "no-event", 0, NULL, FILTERING, "No events, such as linux:task-exit",
	  FLAG(filter.no_events) },
	{ "no-sched", 0, NULL, FILTERING, "No linux:schedule events", FLAG(filter.no_schedule) },
	{ "no-sched-preempt", 0, NULL, FILTERING, "No linux:schedule events for pre-emptions",
	  FLAG(filter.no_preemption) },

	{ "patch", 'P', "FUNC", RECORDING, "Probe these functions, not all of the program's",
	  take_patch },
	{ "unpatch", 'U', "FUNC", RECORDING, "Do not probe these functions", take_unpatch },
	{ "nest-libcall", 'l', NULL, RECORDING, "Also trace calls between libraries",
	  FLAG(selection.nested_library_calls) },
	{ "force", 0, NULL, RECORDING, "Without -P, trace only library calls",
	  FLAG(selection.force) },
	{ "no-pltbind", 0, NULL, RECORDING, "Do not bind library calls (always so)",
	  FLAG(always_so) },
	{ "engine", 0, "ENGINE", RECORDING, "auto (default), bpf or mcount", take_engine },
	{ "libmcount-path", 0, "FOLDER", RECORDING, "Where the mcount engine's runtime is",
	  take_runtime_folder },
	{ "probes", 0, "STYLE", RECORDING, "planned (default), fast or classic", take_probes },

	{ "dry-run", 0, NULL, COMMAND_RECORD, "Print the probes, and run nothing", FLAG(dry_run) },

	{ "output-fields", 'f', "FIELDS", SHOWING, "Columns: NAME,... or +NAME,... or all or none",
	  take_fields },
	{ "net", 0, NULL, SHOWING, "Subtract the probes' cost from durations", FLAG(net) },

	{ "data", 'd', "FILE", ANY & ~COMMAND_LIVE,
	  "The recording (default: " DEFAULT_RECORDING ")", take_recording },

	{ "demangle", 0, "STYLE", ANY, "C++ and Rust names: simple (default), full or no",
	  take_demangling },
	{ "color", 0, "WHEN", ANY, "yes, no or auto (default)", take_color },
	{ "no-pager", 0, NULL, ANY, "Do not use a pager", FLAG(style.no_pager) },
	{ "help", 'h', NULL, ANY, "Print this help", FLAG(help) },
	{ "version", 'V', NULL, ANY, "Print the version", FLAG(version) },
	{ NULL },
};
