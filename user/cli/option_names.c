#include "user/cli/option_names.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/spelling.h"
#include "user/base/text.h"

/* A prefix of just one of these keeps meaning that one, whatever options have been added since. */
/* clang-format off */
static const char *const first_release[] = {
	"filter", "notrace", "hide", "caller-filter", "loc-filter", "trigger", "depth",
	"max-stack", "time-filter", "size-filter", "trace", "disable", "match", "no-libcall",
	"no-event", "no-sched", "no-sched-preempt", "srcline", "patch", "argument", "retval",
	"auto-args", "watch", "signal", "estimate-return", "no-randomize-addr", "time", "unpatch",
	"nest-libcall", "force", "no-pltbind", "clock", "engine", "libmcount-path", "probes",
	"dry-run", "record", "report", "time-range", "tid", "format", "output-fields", "net",
	"event-full", "flat", "no-merge", "no-comment", "libname", "task-newline", "column-view",
	"column-offset", "no-args", "extern", "sort", "avg-total", "avg-self", "diff",
	"diff-policy", "sort-column", "task", "chrome", "flame-graph", "sample-time", "graphviz",
	"mermaid", "symbols", "with-syms", "data", "opt-file", "demangle", "color", "no-pager",
	"help", "usage", "version", NULL,
};
/* clang-format on */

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

static const struct option_entry *abbreviated_of_old(const char *name, size_t length,
						     unsigned commands)
{
	const char *only = NULL;

	for (const char *const *old = first_release; *old; old++) {
		if (strncmp(*old, name, length) != 0)
			continue;
		if (only)
			return NULL;
		only = *old;
	}
	return only ? row_named(only, strlen(only), commands) : NULL;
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

static const struct option_entry *abbreviated(const char *name, size_t length, unsigned commands)
{
	const struct option_entry *found = NULL;
	char *names = text_copy("");
	size_t count = 0;

	for (const struct option_entry *entry = option_table; length && entry->name; entry++) {
		char *so_far = names;

		if (strncmp(entry->name, name, length) != 0 || entry != option_row(entry, commands))
			continue;
		found = entry;
		names = text_format("%s%s--%s", so_far, count++ ? ", " : "", entry->name);
		free(so_far);
	}
	if (count > 1)
		fail(EINVAL, "'--%.*s' is ambiguous; give one of %s", (int)length, name, names);
	else if (!count)
		fail_unknown(name, length, commands);
	free(names);
	return count == 1 ? found : NULL;
}

/* So `--output` is -o for dump, and still short for --output-fields in replay. */
const struct option_entry *option_named(const char *name, unsigned commands)
{
	size_t length = strcspn(name, "=");
	const struct option_entry *exact = row_named(name, length, commands);
	const struct option_entry *old = abbreviated_of_old(name, length, commands);

	if (old && old->commands & commands)
		return old;
	return exact ?: old ?: abbreviated(name, length, commands);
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
