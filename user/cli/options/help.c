#include "user/cli/options/help.h"

#include <unistd.h>

#include "user/base/text.h"
#include "user/base/version.h"
#include "user/cli/options/examples.h"
#include "user/cli/options/option_names.h"

#define WIDTH 80
#define OPTION_INDENT 30
#define COMMAND_INDENT 11

void help_put_wrapped(struct output *output, const char *text, size_t indent)
{
	while (strlen(text) > WIDTH - indent) {
		const char *space = memrchr(text, ' ', WIDTH - indent + 1);

		if (!space)
			break;
		output_bytes(output, text, space - text);
		output_text(output, "\n");
		output_spaces(output, indent);
		text = space + 1;
	}
	output_format(output, "%s\n", text);
}

static void put_names(struct output *output, const struct option_entry *entry)
{
	char brief[] = { '-', entry->letter, ',', 0 };
	char *full = text_format("%s%s%s", entry->name,
				 entry->argument && !option_may_lack_argument(entry) ? "=" : "",
				 entry->argument ?: "");

	output_format(output, "  %-3s --%-21s ", entry->letter ? brief : "", full);
	free(full);
}

/* In the general help, an option with several rows lists the commands that each is for. */
static void put_option(struct output *output, const struct option_entry *entry, bool is_general)
{
	bool varies = is_general && entry->commands != option_commands(entry);
	char *names = command_names(entry->commands);
	char *text = varies ? text_format("In %s: %s", names, entry->help) : text_copy(entry->help);

	if (varies && entry != option_row(entry, 0))
		output_spaces(output, OPTION_INDENT);
	else
		put_names(output, entry);
	help_put_wrapped(output, text, OPTION_INDENT);
	free(text);
	free(names);
}

static void put_options(struct output *output, const struct command *command)
{
	unsigned bits = command ? command->bit : ~0U;
	const char *heading = NULL;

	for (const struct option_entry *entry = option_table; entry->name; entry++) {
		if (!entry->commands)
			heading = entry->help;
		if (!(entry->commands & bits))
			continue;
		if (heading)
			output_format(output, "\n%s:\n", heading);
		heading = NULL;
		put_option(output, entry, !command);
	}
	if (option_named("trigger", bits)->commands & bits) {
		output_text(output, "\n");
		help_put_wrapped(output, pattern_help, 0);
	}
}

static void put_examples(struct output *output, const struct command *command)
{
	output_text(output, "\nExamples:\n");
	for (const struct example *example = examples; example->line; example++)
		if (command ? example->commands & command->bit : example->is_general)
			output_format(output, "  %s\n      %s\n", example->line, example->meaning);
}

static void put_introduction(struct output *output)
{
	output_text(output, "uktrace shows what a Linux program did, call by call.\n\n"
			    "usage: uktrace [COMMAND] [OPTION...] [--] [PROGRAM [ARGUMENT...]]\n\n"
			    "Commands:\n");
	for (const struct command *command = command_table; command->name; command++) {
		output_format(output, "  %-8s ", command->name);
		help_put_wrapped(output, command->help, COMMAND_INDENT);
	}
	output_text(
		output,
		"\n`uktrace COMMAND --help` has the options of one command, and more examples.\n");
}

int help_print(const struct command *command, const struct output_style *style)
{
	struct output *output = output_open(STDOUT_FILENO, style);

	if (command)
		output_format(output, "%s.\n\nusage: uktrace %s [OPTION...]%s\n", command->help,
			      command->name, command_operands(command));
	else
		put_introduction(output);
	put_examples(output, command);
	put_options(output, command);
	output_format(output, "\n`man uktrace%s%s` says more.\n", command ? "-" : "",
		      command ? command->name : "");
	return output_close(output);
}

int help_print_version(void)
{
	struct output *output =
		output_open(STDOUT_FILENO, &(struct output_style){ .no_pager = true });

	output_text(output, version_description);
	return output_close(output);
}
