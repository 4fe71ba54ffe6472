#include "user/cli/commands/agent_request.h"

#include <errno.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/cli/options/option_table.h"
#include "user/cli/options/option_values.h"
#include "user/observers/agent.h"

/* A request is a sequence of these names, each with its argument, all ending in NUL. */
static const char *const changeable_options[] = { "filter",	 "notrace", "caller-filter",
						  "hide",	 "trigger", "depth",
						  "time-filter", "trace",   "disable",
						  "match",	 NULL };

static const struct option_entry *entry_named(const char *name)
{
	for (const struct option_entry *entry = option_table; entry->name; entry++)
		if (!strcmp(entry->name, name) && text_in_list(name, changeable_options))
			return entry;
	return NULL;
}

/* Sets *turn to the action that turns tracing on or off, if that is asked for. */
static int read_request(struct options *request, const char *at, const char *end, uint32_t *turn)
{
	int status = 0;

	while (!status && at < end) {
		const struct option_entry *entry = entry_named(at);
		const char *argument = at + strlen(at) + 1;

		if (!entry || argument >= end)
			return fail(EINVAL,
				    "the recording's uktrace does not understand the request");
		status = option_apply(request, entry, argument);
		if (!strcmp(entry->name, "disable") || !strcmp(entry->name, "trace"))
			*turn = request->filter.starts_off ? ACTION_TRACE_OFF : ACTION_TRACE_ON;
		at = argument + strlen(argument) + 1;
	}
	if (!status &&
	    (filter_spec_has_conditions(&request->filter) ||
	     filter_spec_actions(&request->filter) & (RECORDING_ACTIONS | DISPLAY_ACTIONS)))
		return fail(
			EINVAL,
			"conditions, read=, backtrace and color cannot be added to a running recording");
	return status;
}

/* `triggers`, if given, runs parallel to the patterns. Order is kept: later triggers override. */
static void remove_patterns(pattern_vec *patterns, const char *text, struct trigger *triggers)
{
	pattern_vec removed = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < patterns->count; i++) {
		if (!strcmp(patterns->items[i].text, text)) {
			vec_push(&removed, patterns->items[i]);
			continue;
		}
		if (triggers)
			triggers[kept] = triggers[i];
		patterns->items[kept++] = patterns->items[i];
	}
	patterns->count = kept;
	patterns_free(&removed);
}

#define PATTERN_LISTS(spec)                                                                 \
	{                                                                                   \
		&(spec)->only, &(spec)->never, &(spec)->kernel.only, &(spec)->kernel.never, \
			&(spec)->triggered                                                  \
	}

static int check_cleared(struct filter_spec *spec, const char *text)
{
	pattern_vec *lists[] = PATTERN_LISTS(spec);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i])
			if (!strcmp(pattern->text, text))
				return 0;
	return fail(ENOENT, "the recording has no filter or trigger on '%s' to clear", text);
}

static void merge(struct filter_spec *spec, struct options *request)
{
	struct filter_spec *added = &request->filter;
	pattern_vec *lists[] = PATTERN_LISTS(spec), *new_lists[] = PATTERN_LISTS(added);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_each(text, &request->cleared)
			remove_patterns(lists[i], *text,
					lists[i] == &spec->triggered ? spec->triggers.items : NULL);
		vec_append(lists[i], new_lists[i]->items, new_lists[i]->count);
		new_lists[i]->count = 0;
	}
	spec->triggers.count = spec->triggered.count - added->triggers.count;
	vec_append(&spec->triggers, added->triggers.items, added->triggers.count);
	spec->depth = added->depth;
	spec->shortest = added->shortest;
}

static int handle_request(void *context, char *message, size_t size)
{
	struct options *options = context;
	struct filter_spec *spec = &options->filter;
	struct options request = { command_named("replay"),
				   .filter = { .depth = spec->depth, .shortest = spec->shortest } };
	uint32_t turn = 0;
	int status = read_request(&request, message, message + size, &turn);

	vec_each(text, &request.cleared)
		status = status ?: check_cleared(spec, *text);
	if (!status) {
		merge(spec, &request);
		for (size_t i = 0; i + 1 < size; i++)
			message[i] = (char)(message[i] ?: ' ');
		options->filter_change = (struct filter_change){ text_copy(message), turn };
	}
	options_free(&request);
	return status;
}

/* The id by which an agent is known, or 0 if a program is launched. */
static uint32_t first_process(const struct options *options)
{
	const index_vec *processes = &options->selection.target.processes;

	return processes->count ? processes->items[0] : 0;
}

void agent_install(struct options *options)
{
	agent_listen(&options->observers, first_process(options), handle_request, options);
}

/* --match goes first, as on the command line. */
static int write_request(const struct options *options, byte_vec *message)
{
	if (options->selection.target.processes.count > 1)
		return fail(
			EINVAL,
			"process %u is being recorded with -g, and its agent takes one id; give that alone, or use `uktrace record -p` to attach as well",
			first_process(options));
	for (int late = 0; late < 2; late++) {
		vec_each(given, &options->given) {
			const char *name = given->entry->name;

			if (!strcmp(name, "pid") || late == !strcmp(name, "match"))
				continue;
			if (!entry_named(name))
				return fail(
					EINVAL,
					"process %u is being recorded with -g, and --%s is nothing that its agent can change; to attach as well, use `uktrace record -p`",
					first_process(options), name);
			bytes_put_text(message, name);
			bytes_put_text(message, given->argument ?: "");
		}
	}
	if (!message->count)
		return fail(
			EINVAL,
			"process %u is being recorded with -g; say what to change, with --trace, -D, -t, -F, -N, -C, -H or -T",
			first_process(options));
	return message->count > LONGEST_AGENT_REQUEST ?
		       fail(E2BIG, "the filters are too long; send fewer at a time") :
		       0;
}

bool agent_deliver(const struct options *options, int *status)
{
	uint32_t process = first_process(options);
	int socket = options->command->bit == COMMAND_LIVE && process ? agent_connect(process) : -1;
	byte_vec message = { 0 };

	if (socket >= 0) {
		*status = write_request(options, &message) ?: agent_ask(socket, process, &message);
		vec_free(&message);
		close(socket);
	} else if (options->cleared.count) {
		*status = fail(
			EINVAL,
			"@clear is for `uktrace -p PID`, where you are recording that process with -g");
	}
	return socket >= 0 || options->cleared.count;
}
