/*
 * Prints uktrace's commands, options, examples and columns for interface.py: a line for each, with
 * its kind first and tabs between the fields. It runs on the build machine, and needs only libc.
 */
#include <stdio.h>

#include "user/base/version.h"
#include "user/cli/options/command_table.h"
#include "user/cli/options/examples.h"
#include "user/cli/options/option_table.h"
#include "user/view/text/column_tables.h"

#define PRINT_COLUMNS(view) print_columns(#view, view##_columns)

static void print_option(const struct option_entry *option, const char *heading)
{
	printf("option\t%s\t%.1s\t%s\t%u\t%s\t%s", option->name, &option->letter,
	       option->argument ?: "", option->commands, option->help, heading);
	for (const char *const *value = option->values; value && *value; value++)
		printf("\t%s", *value);
	putchar('\n');
}

static void print_columns(const char *view, const struct column *column)
{
	printf("columns\t%s", view);
	for (; column->name; column++)
		printf("\t%s", column->name);
	putchar('\n');
}

int main(void)
{
	const char *heading = "";

	puts("version\t" UKTRACE_VERSION);
	for (const struct command *command = command_table; command->name; command++)
		printf("command\t%s\t%s\t%u\t%s\n", command->name, command->help, command->bit,
		       command_operands(command));
	for (const struct option_entry *option = option_table; option->name; option++) {
		if (option->commands)
			print_option(option, heading);
		else
			heading = option->help;
	}
	for (const struct example *example = examples; example->line; example++)
		printf("example\t%s\t%s\t%u\t%d\n", example->line, example->meaning,
		       example->commands, example->is_general);
	PRINT_COLUMNS(replay);
	PRINT_COLUMNS(report);
	PRINT_COLUMNS(task_report);
	PRINT_COLUMNS(wait_report);
	PRINT_COLUMNS(graph);
	PRINT_COLUMNS(task_graph);
	PRINT_COLUMNS(top);
	return fflush(stdout) || ferror(stdout);
}
