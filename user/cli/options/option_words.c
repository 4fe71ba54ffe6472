#include "user/cli/options/option_words.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/spelling.h"
#include "user/base/text.h"
#include "user/cli/options/option_names.h"
#include "user/record/host/launch.h"
#include "user/spec/amounts.h"

#define MOST_OPTION_FILES 100
#define MOST_MEBIBYTES 1

static int read_plain_lines(const char *path, line_taker *take, void *context)
{
	return text_file_each_line(path, MOST_MEBIBYTES, take, context);
}

int option_words_take_file(struct options *options, const char *path, line_reader *read_lines)
{
	char **words;
	int status;

	if (options->file_words.count >= MOST_OPTION_FILES)
		return fail(ELOOP,
			    "option files name one another without end; take --opt-file out of %s",
			    path);
	status = option_file_read(path, read_lines, &words);
	vec_push(&options->file_words, words);
	return status ?: option_words_take(options, words);
}

static unsigned known_command(const struct options *options)
{
	return options->command ? options->command->bit : 0;
}

/* An optional argument is taken only if it looks like a number, so a program's name is not. */
static bool takes_next_word(const struct option_entry *entry, const char *word)
{
	uint64_t amount;

	return entry->argument && word &&
	       (!option_may_lack_argument(entry) || !parse_duration(word, &amount));
}

/* Moves *words on if the argument is the next word. */
static int take_option(struct options *options, struct given_option given, char ***words)
{
	const struct option_entry *entry = given.entry;
	char brief[] = { '-', entry->letter, '/', 0 };

	if (given.argument && !entry->argument)
		return fail(EINVAL, "--%s takes no argument; " SEE_HELP, entry->name);
	if (!given.argument && takes_next_word(entry, (*words)[1]))
		given.argument = *++*words;
	if (!given.argument && entry->argument && !option_may_lack_argument(entry))
		return fail(EINVAL, "%s--%s needs an argument, %s; " SEE_HELP,
			    entry->letter ? brief : "", entry->name, entry->argument);
	if (!entry->take && !entry->add && !entry->member)
		return option_words_take_file(options, given.argument, read_plain_lines);
	vec_push(&options->given, given);
	return 0;
}

static int take_long_option(struct options *options, char ***words)
{
	const char *name = **words + strlen("--"), *equals = strchr(name, '=');
	struct given_option given = { option_named(name, known_command(options)),
				      equals ? equals + 1 : NULL };

	return given.entry ? take_option(options, given, words) : -EINVAL;
}

/* A word such as `-no-pager` may be a long option that lacks a dash. */
static int fail_on_letters(const char *word)
{
	struct spelling spelling = { word + 1, strcspn(word + 1, "=") };

	for (const struct option_entry *entry = option_table; entry->name; entry++)
		spelling_offer(&spelling, entry->name);
	return spelling_suggest(&spelling, "--", -EINVAL);
}

static int take_letters(struct options *options, char ***words)
{
	int status = 0;

	for (const char *letter = **words + 1; *letter && !status; letter++) {
		struct given_option given = { option_lettered(*letter, known_command(options)) };

		if (!given.entry)
			return fail_on_letters(**words);
		if (given.entry->argument) {
			given.argument = letter[1] ? letter + 1 : NULL;
			return take_option(options, given, words);
		}
		status = take_option(options, given, words);
	}
	return status;
}

/* Takes a non-option word as the command or as its FUNC. Returns false if it is the program. */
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

/* Fails if the first word looks like a misspelled command, and no program has that name. */
static int check_for_mistyped_command(const char *word)
{
	struct spelling spelling = { word, strlen(word) };
	bool is_option = text_in_list(word, (const char *const[]){ "help", "version", NULL });
	char *path;
	int status;

	for (const struct command *command = command_table; command->name; command++)
		spelling_offer(&spelling, command->name);
	if (is_option)
		spelling.nearest = word;
	if (!spelling.nearest || strpbrk(word, "/."))
		return 0;
	status = launch_find(word, &path);
	free(path);
	if (status != -ENOENT)
		return 0;
	return spelling_suggest(
		&spelling, is_option ? "--" : "",
		fail(ENOENT,
		     "'%s' is no command, and no program in PATH or in this directory; " SEE_HELP,
		     word));
}

/* A program on the command line takes the place of one in an option file. */
int option_words_take(struct options *options, char **words)
{
	int status = 0;

	while (!status && *++words) {
		if (!strcmp(*words, "--")) {
			options->program = words[1] ? words + 1 : options->program;
			break;
		}
		if (text_starts_with(*words, "--")) {
			status = take_long_option(options, &words);
		} else if (**words == '-' && (*words)[1]) {
			status = take_letters(options, &words);
		} else if (!take_own_word(options, *words)) {
			options->program = words;
			return options->command ? 0 : check_for_mistyped_command(*words);
		}
	}
	return status;
}
