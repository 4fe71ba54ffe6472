#include "user/cli/options.h"

#include <errno.h>
#include <getopt.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/cli/commands.h"
#include "user/cli/option_table.h"

#define FIRST_LONG_CODE 256
#define SEE_HELP "see `uktrace --help`"

typedef VEC(char) char_vec;

struct parser {
	struct options *options;
	int count;
	char **arguments;
	char_vec letters;
	VEC(struct option) names;
	VEC(const struct option_entry *) given;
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

static void describe_table(struct parser *parser)
{
	/* Stop at the first word that is no option, and leave the messages to us. */
	vec_append(&parser->letters, "+:", 2);
	for (const struct option_entry *entry = option_table; entry->name; entry++) {
		vec_push(&parser->names,
			 (struct option){ entry->name,
					  entry->argument ? required_argument : no_argument, NULL,
					  code_of(entry) });
		if (entry->letter)
			vec_push(&parser->letters, entry->letter);
		if (entry->letter && entry->argument)
			vec_push(&parser->letters, ':');
	}
	vec_push(&parser->names, (struct option){ 0 });
	vec_push(&parser->letters, 0);
}

static int fail_on_option(int code, const char *word)
{
	const struct option_entry *entry = entry_with_code(optopt);

	if (entry && code == ':')
		return fail(EINVAL, "%s needs an argument, %s; " SEE_HELP, word, entry->argument);
	if (entry)
		return fail(EINVAL, "--%s takes no argument; " SEE_HELP, entry->name);
	if (optopt)
		return fail(EINVAL, "unknown option '-%c'; " SEE_HELP, optopt);
	return fail(EINVAL, "unknown option '%s'; " SEE_HELP, word);
}

static int take_option(struct parser *parser, int code, const char *word)
{
	const struct option_entry *entry = entry_with_code(code);

	if (!entry)
		return fail_on_option(code, word);
	vec_push(&parser->given, entry);
	if (entry->take)
		return entry->take(parser->options, optarg);
	*(bool *)((char *)parser->options + entry->flag) = true;
	return 0;
}

/* Takes options up to a word that is none. Sets *ended if that word came behind `--`. */
static int take_options(struct parser *parser, bool *ended)
{
	for (;;) {
		int at = optind, status;
		int code = getopt_long(parser->count, parser->arguments, parser->letters.items,
				       parser->names.items, NULL);

		if (code == -1) {
			*ended = optind > at;
			return 0;
		}
		status = take_option(parser, code, parser->arguments[at]);
		if (status)
			return status;
	}
}

static int take_words(struct parser *parser)
{
	static const char *const absent_commands[] = { "dump",	 "graph", "recv",
						       "script", "tui",	  NULL };
	struct options *options = parser->options;
	bool ended = false;
	int status = take_options(parser, &ended);
	const char *word = parser->arguments[optind];

	if (!status && !ended && word) {
		if (text_in_list(word, absent_commands))
			return fail(ENOTSUP,
				    "this build has no %s command; "
				    "to trace a program of that name, put `--` before it",
				    word);
		options->command = command_named(word);
	}
	if (options->command) {
		optind++;
		status = take_options(parser, &ended);
	} else {
		options->command = &live_command;
	}
	options->program = parser->arguments + optind;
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

	vec_each(entry, &parser->given)
		if (!((*entry)->commands & command->bit))
			return fail_inapplicable(*entry, command);
	if (command->runs_program && !word)
		return fail(EINVAL,
			    "no program to trace; give it after the options, "
			    "as in `uktrace %s ./program`",
			    command->name);
	if (!command->runs_program && word)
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
	struct parser parser = { options, count, arguments };
	int status;

	*options = (struct options){
		.command_line = join_quoted(arguments),
		.recording = DEFAULT_RECORDING,
		.selection.filter = &options->filter,
		.help = count < 2,
	};
	if (options->help)
		return 0;
	describe_table(&parser);
	status = take_words(&parser);
	if (!status && !options->help && !options->version)
		status = check_against_command(&parser);
	vec_free(&parser.letters);
	vec_free(&parser.names);
	vec_free(&parser.given);
	return status;
}

void options_free(struct options *options)
{
	free(options->command_line);
	filter_spec_free(&options->filter);
	patterns_free(&options->selection.functions);
}
