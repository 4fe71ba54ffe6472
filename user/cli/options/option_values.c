#include "user/cli/options/option_values.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"

#define LARGEST_COLUMN_OFFSET 1000

const char *const format_names[] = { "normal", "html",	      "csv",	  "json",
				     "chrome", "flame-graph", "graphviz", "mermaid",
				     "svg",    "perfetto",    "pprof",	  NULL };

static int index_in(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (!strcmp(words[i], word))
			return i;
	return -1;
}

static int take_each(struct options *options, const char *list, const char *separators,
		     item_taker *add, uint32_t variant)
{
	int status;

	do {
		size_t length = strcspn(list, separators);
		char *item = text_copy_part(list, length);

		status = add(options, item, variant);
		free(item);
		list += length + strspn(list + length, separators);
	} while (!status && *list);
	return status;
}

int option_apply(struct options *options, const struct option_entry *entry, const char *argument)
{
	void *member = (char *)options + entry->member;

	if (entry->take)
		return entry->take(options, entry->implied ?: argument);
	if (entry->add)
		return take_each(options, argument, ";", entry->add, entry->variant);
	if (entry->argument)
		*(const char **)member = argument;
	else
		*(bool *)member = true;
	return 0;
}

int add_observation(struct options *options, const char *text, uint32_t is_signal)
{
	struct watch_spec *watches = &options->selection.watches;

	if (!is_signal)
		return watch_spec_add_point(watches, text);
	options->filter.switched_by_signals = true;
	return watch_spec_add_signal(watches, text);
}

int add_event(struct options *options, const char *text, uint32_t variant __attribute__((unused)))
{
	options->filter.keeps_instants = true;
	return event_spec_add(&options->selection.events, text, options->filter.matching);
}

int take_sample_rate(struct options *options, const char *text)
{
	return event_spec_set_rate(&options->selection.events, text);
}

int take_threshold(struct options *options, const char *text)
{
	double *share = &options->view.threshold;

	*share = 0;
	return strcmp(text, "0") != 0 ? parse_percentage(text, share) : 0;
}

static int add_task_id(struct options *options, const char *text,
		       uint32_t variant __attribute__((unused)))
{
	uint32_t id;

	if (parse_depth(text, &id))
		return fail(EINVAL,
			    "bad --tid '%s': give the ids of tasks, with commas between them",
			    text);
	vec_push(&options->query.task_ids, id);
	return 0;
}

int take_task_ids(struct options *options, const char *list)
{
	return take_each(options, list, ",;", add_task_id, 0);
}

static int add_policy(struct options *options, const char *word,
		      uint32_t variant __attribute__((unused)))
{
	static const char *const words[] = { "abs",  "no-abs",	"no-percent", "percent", "compact",
					     "full", "no-full", "no-compact", NULL };
	struct diff_policy *policy = &options->view.policy;
	bool *flags[] = { &policy->is_signed, &policy->in_percent, &policy->is_full,
			  &policy->is_full };
	int index = index_in(words, word);

	if (index < 0)
		return fail(
			EINVAL,
			"bad --diff-policy '%s': give abs, no-abs, percent, no-percent, compact or full",
			word);
	*flags[index / 2] = index % 2;
	return 0;
}

int take_diff_policy(struct options *options, const char *list)
{
	return take_each(options, list, ",", add_policy, 0);
}

int take_sort_column(struct options *options, const char *text)
{
	if (strlen(text) != 1 || !strchr("012", *text))
		return fail(EINVAL, "bad --sort-column '%s': give 0, 1 or 2", text);
	options->view.policy.sort_column = *text - '0';
	return 0;
}

int take_column_offset(struct options *options, const char *text)
{
	if (parse_size(text, &options->column_offset) ||
	    options->column_offset > LARGEST_COLUMN_OFFSET)
		return fail(EINVAL, "bad --column-offset '%s': give a number up to %d", text,
			    LARGEST_COLUMN_OFFSET);
	return 0;
}

int take_matching(struct options *options, const char *word)
{
	int matching = index_in(matching_names, word);

	if (matching < 0)
		return fail(EINVAL, "bad --match '%s': give regex or glob", word);
	options->filter.matching = matching;
	return 0;
}

int take_tracing(struct options *options, const char *word)
{
	options->filter.starts_off = !strcmp(word, "off");
	if (!options->filter.starts_off && strcmp(word, "on") != 0)
		return fail(EINVAL, "bad --trace '%s': give on or off", word);
	return 0;
}

int take_clock(struct options *options __attribute__((unused)), const char *word)
{
	if (strcmp(word, "mono") != 0)
		return fail(ENOTSUP, "--clock=%s is not available: uktrace records on mono alone",
			    word);
	return 0;
}

int take_range(struct options *options, const char *text)
{
	return parse_time_range(text, &options->query.range);
}

int take_deepest(struct options *options, const char *text)
{
	return parse_depth(text, &options->filter.deepest);
}

int take_kernel_full(struct options *options, const char *text __attribute__((unused)))
{
	options->filter.kernel.shows_outside = options->filter.all_events = true;
	return 0;
}

int take_kernel_skip_out(struct options *options, const char *text __attribute__((unused)))
{
	options->filter.kernel.shows_outside = false;
	return 0;
}

int take_sample(struct options *options, const char *text)
{
	int status = parse_duration(text, &options->view.sample);

	return status || options->view.sample ? status :
						fail(EINVAL, "--sample-time must be at least 1ns");
}

int take_external_events(struct options *options, const char *path)
{
	return external_events_read(&options->view.external, path);
}

int take_format(struct options *options, const char *word)
{
	int format = index_in(format_names, word);

	if (format < 0)
		return fail(
			EINVAL,
			"bad --format '%s': give normal or html; csv or json for report; "
			"chrome, flame-graph, graphviz, mermaid, svg, perfetto or pprof for dump",
			word);
	if (options->format && options->format != (enum format)format)
		return fail(EINVAL, "the formats %s and %s exclude each other; give one",
			    format_names[options->format], word);
	options->format = format;
	return 0;
}

int take_average(struct options *options, const char *prefix)
{
	if (options->average && strcmp(options->average, prefix) != 0)
		return fail(EINVAL,
			    "--avg-total and --avg-self exclude each other; use -f for both");
	options->average = prefix;
	return 0;
}

int take_depth(struct options *options, const char *text)
{
	return parse_depth(text, &options->filter.depth);
}

int take_shortest(struct options *options, const char *text)
{
	return parse_duration(text, &options->filter.shortest);
}

int take_smallest(struct options *options, const char *text)
{
	return parse_size(text, &options->filter.smallest);
}

int take_kernel_depth(struct options *options, const char *text)
{
	options->selection.kernel.wanted = true;
	return parse_depth(text, &options->selection.kernel.depth);
}

int take_kernel_buffer(struct options *options, const char *text)
{
	options->selection.kernel.wanted = true;
	return parse_bytes(text, &options->selection.kernel.buffer);
}

int take_recording(struct options *options, const char *path)
{
	options->recording = path;
	return *path ? 0 : fail(EINVAL, "-d needs the name of a file");
}

int take_script(struct options *options, const char *path)
{
	if (options->script)
		return fail(EINVAL,
			    "-S is given twice, but only one script can run; leave one out");
	options->script = path;
	return 0;
}

static const char *const words_for_yes[] = { "yes", "true", "on", "1", NULL };
static const char *const words_for_no[] = { "no", "false", "off", "0", NULL };

int take_color(struct options *options, const char *word)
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

int take_demangling(struct options *options, const char *word)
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

int take_engine(struct options *options, const char *word)
{
	int engine = index_in(engine_names, word);

	if (engine < 0)
		return fail(EINVAL, "bad --engine '%s': give auto, bpf, mcount or none", word);
	options->selection.engine = engine;
	return 0;
}

int take_runtime_folder(struct options *options, const char *path)
{
	options->selection.runtime_folder = path;
	return *path ? 0 : fail(EINVAL, "--libmcount-path needs the name of a folder");
}

int take_probes(struct options *options, const char *word)
{
	int style = index_in(probe_style_names, word);

	if (style < 0)
		return fail(EINVAL, "bad --probes '%s': give planned or classic", word);
	options->selection.style = style;
	return 0;
}
