#include "user/cli/options/option_names.h"

#include <errno.h>
#include <stdlib.h>

#include "user/base/error.h"
#include "user/base/spelling.h"
#include "user/base/text.h"
#include "user/cli/options/command_table.h"

static const struct option_entry *row_named(const char *name, size_t length, unsigned commands)
{
	const struct option_entry *first = NULL;

	for (const struct option_entry *entry = option_table; entry->name; entry++) {
		if (!entry->commands || strncmp(entry->name, name, length) != 0 ||
		    entry->name[length])
			continue;
		if (entry->commands & commands)
			return entry;
		first = first ?: entry;
	}
	return first;
}

const struct option_entry *option_row(const struct option_entry *entry, unsigned commands)
{
	return row_named(entry->name, strlen(entry->name), commands);
}

unsigned option_commands(const struct option_entry *entry)
{
	unsigned commands = 0;

	for (const struct option_entry *row = option_table; row->name; row++)
		commands |= strcmp(row->name, entry->name) == 0 ? row->commands : 0;
	return commands;
}

static int fail_absent(const struct absent_option *absent)
{
	char brief[] = { '-', absent->letter, '/', 0 };

	return fail(ENOTSUP, "%s--%s is not available: %s", absent->letter ? brief : "",
		    absent->name, absent->reason);
}

/* Of options that are equally near, one that the command has is preferred. */
static int fail_unknown(const char *name, size_t length, unsigned commands)
{
	struct spelling spelling = { name, length };

	for (const struct absent_option *absent = absent_options; absent->name; absent++)
		if (length && !strncmp(absent->name, name, length))
			return fail_absent(absent);
	for (int is_foreign = 0; is_foreign < 2; is_foreign++)
		for (const struct option_entry *entry = option_table; entry->name; entry++)
			if (entry->commands && is_foreign == !(entry->commands & commands))
				spelling_offer(&spelling, entry->name);
	return spelling_suggest(&spelling, "--",
				fail(EINVAL, "unknown option '--%s'; " SEE_HELP, name));
}

/* Lists the options of `commands` that `name` abbreviates in *names, and returns the last. */
static const struct option_entry *complete(const char *name, size_t length, unsigned commands,
					   char **names, size_t *count)
{
	const struct option_entry *found = NULL;

	for (const struct option_entry *entry = option_table; length && entry->name; entry++) {
		char *so_far = *names;

		if (!(entry->commands & commands) || strncmp(entry->name, name, length) != 0 ||
		    entry != option_row(entry, commands))
			continue;
		found = entry;
		*names = text_format("%s%s--%s", so_far ?: "", (*count)++ ? ", " : "", entry->name);
		free(so_far);
	}
	return found;
}

/* The command's own options come first. Another command's is returned for the caller to refuse. */
const struct option_entry *option_named(const char *name, unsigned commands)
{
	size_t length = strcspn(name, "="), count = 0;
	const struct option_entry *found = row_named(name, length, commands);
	char *names = NULL;

	if (found)
		return found;
	found = complete(name, length, commands, &names, &count) ?:
			complete(name, length, ~0U, &names, &count);
	if (count > 1)
		fail(EINVAL, "'--%.*s' is ambiguous; give one of %s", (int)length, name, names);
	else if (!count)
		fail_unknown(name, length, commands);
	free(names);
	return count == 1 ? found : NULL;
}

const struct option_entry *option_lettered(char letter, unsigned commands)
{
	for (const struct option_entry *entry = option_table; entry->name; entry++)
		if (entry->letter == letter)
			return option_row(entry, commands);
	fail(EINVAL, "unknown option '-%c'; " SEE_HELP, letter);
	for (const struct absent_option *absent = absent_options; absent->name; absent++)
		if (absent->letter == letter)
			fail_absent(absent);
	return NULL;
}

int option_suggest_value(const struct option_entry *entry, const char *argument, int status)
{
	for (const char *item = argument; entry->values && *item; item += *item == ',') {
		struct spelling spelling = { item, strcspn(item, ",") };

		for (const char *const *value = entry->values; *value; value++)
			spelling_offer(&spelling, *value);
		if (spelling.nearest &&
		    (spelling.distance || strncmp(item, spelling.nearest, spelling.length) != 0))
			return spelling_suggest(&spelling, "", status);
		item += spelling.length;
	}
	return status;
}

char *command_names(unsigned bits)
{
	char *names = text_copy("");

	for (const struct command *command = command_table; command->name; command++) {
		char *so_far = names;

		if (!(bits & command->bit))
			continue;
		bits &= ~command->bit;
		names = text_format("%s%s%s", so_far, !*so_far ? "" : (bits ? ", " : " or "),
				    command->name);
		free(so_far);
	}
	return names;
}
