#include "user/cli/options/command_line.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/shell.h"
#include "user/base/text.h"
#include "user/cli/options/attach_options.h"
#include "user/cli/options/command_table.h"
#include "user/cli/options/option_names.h"
#include "user/cli/options/option_values.h"
#include "user/cli/options/option_words.h"
#include "user/transport/destination.h"
#include "user/view/script/script.h"

#define DEFAULT_COLUMN_OFFSET 8

/* Whether the command is `script --record`, which takes the options of record too. */
static bool records_first(const struct options *options)
{
	vec_each(given, &options->given)
		if (given->entry->member == offsetof(struct options, keeps_recording))
			return options->command && options->command->bit == COMMAND_SCRIPT;
	return false;
}

/* Adds the options of a script's `uftrace-option:` lines, which apply only when recording. */
static int take_script_options(struct options *options)
{
	char **program = options->program;
	const char *path = NULL;
	int status;

	vec_each(given, &options->given)
		path = given->entry->take == take_script ? given->argument : path;
	if (!path ||
	    (options->command && !options->command->runs_program && !records_first(options)))
		return 0;
	status = option_words_take_file(options, path, script_each_option_line);
	if (!status && options->program != program)
		return fail(EINVAL, "%s: '%s' is no option; take it out of the uftrace-option line",
			    path, options->program[0]);
	return status;
}

static unsigned command_bits(const struct options *options)
{
	return (options->command ? options->command->bit : COMMAND_LIVE) |
	       (records_first(options) ? COMMAND_RECORD : 0);
}

/* --match goes first, since it decides how the patterns before it are read too. */
static int apply_options(struct options *options)
{
	unsigned bits = command_bits(options);

	/* An option that came before the command may have another row for that command. */
	vec_each(given, &options->given)
		given->entry = option_row(given->entry, bits);
	for (int is_late = 0; is_late < 2; is_late++) {
		vec_each(given, &options->given) {
			int status = is_late == (given->entry->take != take_matching) ?
					     option_apply(options, given->entry, given->argument) :
					     0;

			if (status)
				return option_suggest_value(given->entry, given->argument, status);
		}
	}
	return 0;
}

static int fail_inapplicable(const struct option_entry *entry, const struct command *command)
{
	char *others = command_names(option_commands(entry));
	char brief[] = { '-', entry->letter, '/', 0 };
	int status = fail(EINVAL, "%s--%s does not apply to %s; use it with %s",
			  entry->letter ? brief : "", entry->name, command->name, others);

	free(others);
	return status;
}

static int check_program(const struct options *options)
{
	const struct command *command = options->command;
	const char *word = options->program[0];
	bool reads = !(command->bit & (COMMAND_RECV | COMMAND_DOCTOR));

	if ((command->runs_program || records_first(options)) && !word &&
	    !target_spec_is_given(&options->selection.target))
		return fail(EINVAL,
			    "no program to trace; give it after the options, "
			    "as in `uktrace %s ./program`",
			    command->name);
	if (!command->runs_program && !command->takes_words && word)
		return fail(EINVAL, "%s takes no program, but '%s' was given; %s", command->name,
			    word, reads ? "name a recording with -d" : "leave it out");
	if (records_first(options) && (options->dry_run || options->storage.host ||
				       !strcmp(options->recording ?: "", STANDARD_STREAM)))
		return fail(EINVAL, "script --record needs a file to read back, "
				    "so --dry-run, --host and -d - do not apply; use `record -S`");
	return 0;
}

/* Whether an option of record makes sense with --lifecycle-only. */
static bool lifecycle_only_allows(const char *option)
{
	static const char *const allowed[] = {
		"lifecycle*", "script", "data", "engine",   "time", "no-randomize-addr",
		"clock",      "host",	"port", "max-size", "ring", "color",
		"no-pager",   "pid",	"exe",	"duration", NULL,
	};

	return text_in_list(option, allowed);
}

static int check_against_command(const struct options *options)
{
	const struct command *command = options->command;
	unsigned bits = command_bits(options);

	vec_each(given, &options->given)
		if (!(given->entry->commands & bits))
			return fail_inapplicable(given->entry, command);
	if (options->view.threshold > 0 && !options->shows_samples)
		return fail(EINVAL, "--threshold is for the sampled profile; add --samples");
	if (options->lists_events)
		return 0;
	vec_each(given, &options->given)
		if (options->selection.lifecycle_only &&
		    option_commands(given->entry) & COMMAND_RECORD &&
		    !lifecycle_only_allows(given->entry->name))
			return fail(EINVAL,
				    "--lifecycle-only records no calls, so --%s does not apply",
				    given->entry->name);
	return check_program(options);
}

int options_parse(struct options *options, int count, char **arguments)
{
	int status;

	*options = (struct options){
		.command_line = shell_join((const char *const *)arguments),
		.program = arguments + count,
		.query.filter = &options->filter,
		.view.policy.sort_column = 2,
		.column_offset = DEFAULT_COLUMN_OFFSET,
		.selection.filter = &options->filter,
		.help = count < 2,
	};
	if (options->help)
		return 0;
	status = option_words_take(options, arguments) ?: take_script_options(options);
	status = status ?: apply_options(options);
	options->names_command = options->command;
	options->command = options->command ?: command_named("live");
	options->query.topics |= (options->shows_lifecycle || options->selection.lifecycle_only)
				 << TOPIC_LIFECYCLE;
	options->query.topics |= options->shows_unwinds << TOPIC_UNWIND;
	if (options->command->bit & (COMMAND_REPLAY | COMMAND_LIVE) && !options->flat)
		options->query.topics |= 1U << TOPIC_BACKTRACE;
	if (options->selection.events.wants_schedule)
		options->filter.no_events = options->filter.no_schedule = false;
	options->query.demangling = options->selection.demangling;
	options->filter.kernel.depth = options->selection.kernel.depth;
	options->filter.kernel.is_expected = options->selection.kernel.wanted;
	options->selection.kernel.wanted = filter_spec_is_about_kernel(&options->filter);
	if (!status && !options->help && !options->version)
		status = check_against_command(options) ?: attach_options_settle(options);
	return status;
}
