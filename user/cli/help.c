#include "user/cli/help.h"

#include <unistd.h>

#include "user/base/text.h"
#include "user/base/version.h"
#include "user/cli/commands.h"
#include "user/cli/option_table.h"

static void put_option(struct output *output, const struct option_entry *entry)
{
	char brief[] = { '-', entry->letter, ',', 0 };
	char *full = text_format("%s%s%s", entry->name,
				 entry->argument && !option_may_lack_argument(entry) ? "=" : "",
				 entry->argument ?: "");

	output_format(output, "  %-3s --%-21s %s\n", entry->letter ? brief : "", full, entry->help);
	free(full);
}

static void put_options(struct output *output)
{
	for (const struct option_entry *entry = option_table; entry->name; entry++) {
		if (entry == option_table || entry->commands != entry[-1].commands) {
			char *names = command_names(entry->commands);

			output_format(output, "\nOptions for %s:\n", names);
			free(names);
		}
		put_option(output, entry);
	}
}

int help_print(const struct output_style *style)
{
	struct output *output = output_open(STDOUT_FILENO, style);

	output_text(output, "uktrace shows what a Linux program did, call by call.\n\n"
			    "usage: uktrace [COMMAND] [OPTION...] [--] [PROGRAM [ARGUMENT...]]\n\n"
			    "Commands:\n");
	for (const struct command *const *command = commands; *command; command++)
		output_format(output, "  %-8s %s\n", (*command)->name, (*command)->help);
	put_options(output);
	output_text(
		output,
		"\nFUNC is a name or a regular expression, with @MODULE behind it to pick a file.\n"
		"For several, repeat the option or put `;` between them. An ACTION is one of\n"
		"filter, notrace, hide, caller, depth=N, time=TIME, size=N, trace, trace_on,\n"
		"trace_off, finish, backtrace[=[SKIP:]MAX] and color=NAME;\n"
		"if:argN>NUMBER adds a condition.\n");
	return output_close(output);
}

int help_print_version(void)
{
	struct output *output =
		output_open(STDOUT_FILENO, &(struct output_style){ .no_pager = true });

	output_text(output, "uktrace " UKTRACE_VERSION "\n");
	return output_close(output);
}
