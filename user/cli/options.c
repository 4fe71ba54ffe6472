#include "user/cli/options.h"

#include <errno.h>
#include <getopt.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/cli/attach_options.h"
#include "user/cli/commands.h"
#include "user/cli/option_file.h"
#include "user/cli/option_table.h"
#include "user/cli/option_values.h"
#include "user/record/lifecycle_only.h"
#include "user/view/script/script.h"

#define FIRST_LONG_CODE 256
#define FIRST_ABSENT_CODE 512
#define MOST_OPTION_FILES 100
#define DEFAULT_COLUMN_OFFSET 8
#define SEE_HELP "see `uktrace --help`"

typedef VEC(char) char_vec;

struct parser {
	struct options *options;
	char_vec letters;
	VEC(struct option) names;
};

static int code_of(const struct option_entry *entry)
{
	return entry->letter ?: FIRST_LONG_CODE + (int)(entry - option_table);
}

static const struct option_entry *entry_with_code(int code)
{
	for (const struct option_entry *entry = option_table; entry->name; entry++)
		if (code_of(entry) == code)
			return entry;
	return NULL;
}

static int code_of_absent(const struct absent_option *absent)
{
	return absent->letter ?: FIRST_ABSENT_CODE + (int)(absent - absent_options);
}

static void describe(struct parser *parser, const char *name, int code, bool has_argument)
{
	vec_push(&parser->names,
		 { name, has_argument ? required_argument : no_argument, NULL, code });
	if (code < FIRST_LONG_CODE)
		vec_push(&parser->letters, (char)code);
	if (code < FIRST_LONG_CODE && has_argument)
		vec_push(&parser->letters, ':');
}

static void describe_tables(struct parser *parser)
{
	/* Stop at the first word that is no option, and leave the messages to us. */
	vec_append(&parser->letters, "+:", 2);
	for (const struct option_entry *entry = option_table; entry->name; entry++) {
		describe(parser, entry->name, code_of(entry), entry->argument);
		if (option_may_lack_argument(entry))
			vec_last(&parser->names)->has_arg = optional_argument;
	}
	for (const struct absent_option *absent = absent_options; absent->name; absent++)
		describe(parser, absent->name, code_of_absent(absent), absent->has_argument);
	vec_push(&parser->names, (struct option){ 0 });
	vec_push(&parser->letters, 0);
}

static int fail_on_option(int code, const char *word)
{
	const struct option_entry *entry = entry_with_code(optopt);

	for (const struct absent_option *absent = absent_options; absent->name; absent++) {
		char brief[] = { '-', absent->letter, '/', 0 };

		if (code_of_absent(absent) == (code == ':' || code == '?' ? optopt : code))
			return fail(ENOTSUP, "%s--%s is not available: %s",
				    absent->letter ? brief : "", absent->name, absent->reason);
	}
	if (entry && code == ':')
		return fail(EINVAL, "%s needs an argument, %s; " SEE_HELP, word, entry->argument);
	if (entry)
		return fail(EINVAL, "--%s takes no argument; " SEE_HELP, entry->name);
	if (optopt)
		return fail(EINVAL, "unknown option '-%c'; " SEE_HELP, optopt);
	return fail(EINVAL, "unknown option '%s'; " SEE_HELP, word);
}

static int take_words(struct parser *parser, char **words);

static int take_file(struct parser *parser, const char *path, line_reader *read_lines)
{
	struct options *options = parser->options;
	char **words;
	int status;

	if (options->file_words.count >= MOST_OPTION_FILES)
		return fail(ELOOP,
			    "option files name one another without end; take --opt-file out of %s",
			    path);
	status = option_file_read(path, read_lines, &words);
	vec_push(&options->file_words, words);
	return status ?: take_words(parser, words);
}

/*
 * Takes the options behind (*words)[0], and moves *words to the last word that they took up. Sets
 * *ended if that is `--`.
 */
static int take_options(struct parser *parser, char ***words, bool *ended)
{
	int count = 0, status = 0;

	while ((*words)[count])
		count++;
	for (optind = 0; !status;) {
		int at = optind ?: 1;
		int code = getopt_long(count, *words, parser->letters.items, parser->names.items,
				       NULL);
		const struct option_entry *entry = entry_with_code(code);

		if (code == -1) {
			*ended = optind > at;
			*words += optind - 1;
			return 0;
		}
		if (!entry)
			return fail_on_option(code, (*words)[at]);
		if (entry->take || entry->flag) {
			vec_push(&parser->options->given, { entry, optarg });
			continue;
		}
		count -= optind - 1;
		*words += optind - 1;
		status = take_file(parser, optarg, text_file_each_line);
		optind = 0;
	}
	return status;
}

/* Whether a word that is no option belongs to uktrace, so that options may follow it. */
static bool take_own_word(struct options *options, char *word)
{
	if (!options->command) {
		options->command = command_named(word);
		return options->command;
	}
	if (!options->command->takes_function || options->view.focus)
		return false;
	options->view.focus = word;
	return true;
}

/* A program on the command line takes the place of one in an option file. */
static int take_words(struct parser *parser, char **words)
{
	static const char *const absent_commands[] = { "tui", NULL };
	struct options *options = parser->options;
	bool ended = false;
	int status;

	while (!(status = take_options(parser, &words, &ended)) && *++words) {
		if (!ended && !options->command && text_in_list(*words, absent_commands))
			return fail(ENOTSUP,
				    "this build has no %s command; "
				    "to trace a program of that name, put `--` before it",
				    *words);
		if (ended || !take_own_word(options, *words)) {
			options->program = words;
			break;
		}
	}
	return status;
}

/* Whether the command is `script --record`, which takes the options of record too. */
static bool records_first(const struct parser *parser)
{
	vec_each(given, &parser->options->given)
		if (given->entry->flag == offsetof(struct options, keeps_recording))
			return parser->options->command == &script_command;
	return false;
}

/* A script's own options count only when recording. */
static int take_script_options(struct parser *parser)
{
	struct options *options = parser->options;
	char **program = options->program;
	const char *path = NULL;
	int status;

	vec_each(given, &parser->options->given)
		path = given->entry->take == take_script ? given->argument : path;
	if (!path ||
	    (options->command && !options->command->runs_program && !records_first(parser)))
		return 0;
	status = take_file(parser, path, script_each_option_line);
	if (!status && options->program != program)
		return fail(EINVAL, "%s: '%s' is no option; take it out of the uftrace-option line",
			    path, options->program[0]);
	return status;
}

/* --match goes first, since it decides how the patterns before it are read too. */
static int apply_options(const struct parser *parser)
{
	int status = 0;

	vec_each(given, &parser->options->given)
		if (!status && given->entry->take == take_matching)
			status = take_matching(parser->options, given->argument);
	vec_each(given, &parser->options->given) {
		if (!given->entry->take)
			*(bool *)((char *)parser->options + given->entry->flag) = true;
		else if (!status && given->entry->take != take_matching)
			status = given->entry->take(parser->options, given->argument);
	}
	return status;
}

static int fail_inapplicable(const struct option_entry *entry, const struct command *command)
{
	char *others = command_names(entry->commands);
	char brief[] = { '-', entry->letter, '/', 0 };
	int status = fail(EINVAL, "%s--%s does not apply to %s; use it with %s",
			  entry->letter ? brief : "", entry->name, command->name, others);

	free(others);
	return status;
}

static int check_against_command(const struct parser *parser)
{
	const struct command *command = parser->options->command;
	const char *word = parser->options->program[0];
	unsigned bits = command->bit | (records_first(parser) ? COMMAND_RECORD : 0);

	vec_each(given, &parser->options->given)
		if (!(given->entry->commands & bits))
			return fail_inapplicable(given->entry, command);
	if (parser->options->view.threshold > 0 && !parser->options->shows_samples)
		return fail(EINVAL, "--threshold is for the sampled profile; add --samples");
	if (parser->options->lists_events)
		return 0;
	vec_each(given, &parser->options->given)
		if (parser->options->selection.lifecycle_only &&
		    given->entry->commands & COMMAND_RECORD &&
		    !lifecycle_only_allows(given->entry->name))
			return fail(EINVAL,
				    "--lifecycle-only records no calls, so --%s does not apply",
				    given->entry->name);
	if ((command->runs_program || records_first(parser)) && !word &&
	    !target_spec_is_given(&parser->options->selection.target))
		return fail(EINVAL,
			    "no program to trace; give it after the options, "
			    "as in `uktrace %s ./program`",
			    command->name);
	if (!command->runs_program && !command->takes_words && word)
		return fail(EINVAL,
			    "%s takes no program, but '%s' was given; name a recording with -d",
			    command->name, word);
	return 0;
}

static void append_quoted(char_vec *line, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\"'\\$`*?[]{}()<>|&;!#~")) {
		vec_append(line, word, strlen(word));
		return;
	}
	vec_push(line, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			vec_append(line, "'\\'", 3);
		vec_push(line, *word);
	}
	vec_push(line, '\'');
}

static char *join_quoted(char *const *words)
{
	char_vec line = { 0 };

	for (; *words; words++) {
		if (line.count)
			vec_push(&line, ' ');
		append_quoted(&line, *words);
	}
	vec_push(&line, 0);
	return line.items;
}

int options_parse(struct options *options, int count, char **arguments)
{
	struct parser parser = { options };
	int status;

	*options = (struct options){
		.command_line = join_quoted(arguments),
		.program = arguments + count,
		.query.filter = &options->filter,
		.view.policy.sort_column = 2,
		.column_offset = DEFAULT_COLUMN_OFFSET,
		.selection.filter = &options->filter,
		.help = count < 2,
	};
	if (options->help)
		return 0;
	describe_tables(&parser);
	status = take_words(&parser, arguments)	      ?:
			 take_script_options(&parser) ?:
							apply_options(&parser);
	options->command = options->command ?: &live_command;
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
		status = check_against_command(&parser) ?: attach_options_settle(options);
	vec_free(&parser.letters);
	vec_free(&parser.names);
	return status;
}

void options_free(struct options *options)
{
	free(options->command_line);
	vec_each(words, &options->file_words)
		option_file_free(*words);
	vec_free(&options->file_words);
	vec_free(&options->given);
	vec_each(text, &options->cleared)
		free(*text);
	vec_free(&options->cleared);
	vec_free(&options->observers);
	vec_free(&options->query.task_ids);
	outside_events_free(&options->view.outside);
	storage_spec_free(&options->storage);
	filter_spec_free(&options->filter);
	patterns_free(&options->selection.functions);
	event_spec_free(&options->selection.events);
	observations_free(&options->selection.observations);
	argument_spec_free(&options->selection.arguments);
	argument_spec_free(&options->selection.results);
}
