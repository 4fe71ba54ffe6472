/* The socket is abstract, so it leaves nothing behind. Each side checks who the other is. */
#include "user/cli/commands/agent.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/cli/options/commands.h"
#include "user/cli/options/option_table.h"

#define LONGEST_MESSAGE 16384
#define CALLERS_A_TICK 8
#define ANSWER_MILLISECONDS 30000

/* What happened before a request is filtered the old way, unless the recorder is this far behind.
 */
#define LONGEST_DELAY SECOND

/* A request is a message of these names, each with its argument. The answer is what is wrong. */
static const char *const steering_options[] = { "filter",      "notrace", "caller-filter",
						"hide",	       "trigger", "depth",
						"time-filter", "trace",	  "disable",
						"match",       NULL };

struct agent {
	struct options *options;
	struct steering *steering;
	const struct catalog *catalog;
	int listener, caller;
	uint64_t called;
	bool has_tried;
};

/* As for attaching, a thread's id stands for its process. */
static socklen_t address_for(uint32_t task, struct sockaddr_un *address)
{
	char *status = file_text("/proc/%u/status", task);
	const char *leader = status ? file_text_field(status, "Tgid:") : NULL;
	uint32_t process = leader ? strtoul(leader, NULL, 10) : task;

	free(status);
	*address = (struct sockaddr_un){ AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "uktrace/%u/%u",
			geteuid(), process);
}

static bool is_same_user(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static void start_listening(struct agent *agent)
{
	struct sockaddr_un address;
	socklen_t size = address_for(agent->options->selection.target.process ?:
					     agent->catalog->tasks.items[0].process,
				     &address);

	agent->has_tried = true;
	agent->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (bind(agent->listener, (void *)&address, size) || listen(agent->listener, SOMAXCONN))
		notice("the agent cannot listen, so -p will not reach it: %s", strerror(errno));
}

static const struct option_entry *entry_named(const char *name)
{
	for (const struct option_entry *entry = option_table; entry->name; entry++)
		if (!strcmp(entry->name, name) && text_in_list(name, steering_options))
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
		request->filter.starts_off = true;
		status = entry->take ? entry->take(request, argument) : 0;
		if (!entry->take || !strcmp(entry->name, "trace"))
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

/* Triggers go with their patterns, and later ones override earlier ones, so the order is kept. */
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

static int obey(struct agent *agent, char *message, size_t size)
{
	struct filter_spec *spec = &agent->options->filter;
	struct options request = { &replay_command,
				   .filter = { .depth = spec->depth, .shortest = spec->shortest } };
	uint32_t turn = 0;
	int status;

	message[size] = 0;
	status = read_request(&request, message, message + size, &turn);
	vec_each(text, &request.cleared)
		status = status ?: check_cleared(spec, *text);
	if (!status) {
		merge(spec, &request);
		for (size_t i = 0; i + 1 < size; i++)
			message[i] = (char)(message[i] ?: ' ');
		*agent->steering = (struct steering){ text_copy(message), turn };
	}
	options_free(&request);
	return status;
}

static void hang_up(struct agent *agent)
{
	close(agent->caller);
	agent->caller = -1;
}

static void answer(struct agent *agent)
{
	char message[LONGEST_MESSAGE + 1];
	ssize_t size = recv(agent->caller, message, LONGEST_MESSAGE, MSG_DONTWAIT);
	const char *trouble;

	if (size < 0 && errno == EAGAIN && clock_now() - agent->called < LONGEST_DELAY)
		return;
	if (size > 0) {
		trouble = obey(agent, message, size) ? failure() : "";
		send(agent->caller, trouble, strlen(trouble) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	hang_up(agent);
}

static bool tick(void *context, uint64_t settled)
{
	struct agent *agent = context;

	if (!agent->has_tried && agent->catalog->tasks.count)
		start_listening(agent);
	if (agent->caller >= 0 &&
	    (settled > agent->called || clock_now() - agent->called > LONGEST_DELAY))
		answer(agent);
	for (int i = 0; i < CALLERS_A_TICK && agent->caller < 0; i++) {
		agent->caller = accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC);
		agent->called = clock_now();
		if (agent->caller < 0)
			break;
		if (!is_same_user(agent->caller))
			hang_up(agent);
	}
	return true;
}

static int begin(void *agent, const struct catalog *catalog)
{
	((struct agent *)agent)->catalog = catalog;
	return 0;
}

static void end(void *context)
{
	struct agent *agent = context;

	if (agent->caller >= 0)
		hang_up(agent);
	if (agent->listener >= 0)
		close(agent->listener);
}

void agent_install(struct options *options, struct steering *steering)
{
	static struct agent agent;

	agent = (struct agent){ options, steering, .listener = -1, .caller = -1 };
	vec_push(&options->observers, { &agent, begin, NULL, tick, end });
}

/* --match goes first, as on the command line. */
static int write_request(const struct options *options, byte_vec *message)
{
	for (int late = 0; late < 2; late++) {
		vec_each(given, &options->given) {
			const char *name = given->entry->name;

			if (!strcmp(name, "pid") || late == !strcmp(name, "match"))
				continue;
			if (!entry_named(name))
				return fail(
					EINVAL,
					"process %u is being recorded with -g, and --%s is nothing that its agent can change; to attach as well, use `uktrace record -p`",
					options->selection.target.process, name);
			bytes_put_text(message, name);
			bytes_put_text(message, given->argument ?: "");
		}
	}
	if (!message->count)
		return fail(
			EINVAL,
			"process %u is being recorded with -g; say what to change, with --trace, -D, -t, -F, -N, -C, -H or -T",
			options->selection.target.process);
	return message->count > LONGEST_MESSAGE ?
		       fail(E2BIG, "the filters are too long; send fewer at a time") :
		       0;
}

static int converse(int socket, const struct options *options)
{
	char trouble[LONGEST_MESSAGE] = "";
	byte_vec message = { 0 };
	int status = write_request(options, &message);

	if (!status && (send(socket, message.items, message.count, MSG_NOSIGNAL) < 0 ||
			poll(&(struct pollfd){ socket, POLLIN }, 1, ANSWER_MILLISECONDS) < 1 ||
			recv(socket, trouble, sizeof(trouble) - 1, 0) < 1))
		status = fail(
			EIO,
			"the recording of process %u did not answer; it may have ended or be stopped",
			options->selection.target.process);
	vec_free(&message);
	return *trouble ? fail(EINVAL, "%s", text_make_printable(trouble)) : status;
}

bool agent_deliver(const struct options *options, int *status)
{
	struct sockaddr_un address;
	socklen_t size = address_for(options->selection.target.process, &address);
	bool has_agent = false;

	if (options->command == &live_command && options->selection.target.process) {
		int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

		has_agent = !connect(fd, (void *)&address, size) && is_same_user(fd);
		if (has_agent)
			*status = converse(fd, options);
		close(fd);
	}
	if (has_agent || !options->cleared.count)
		return has_agent;
	*status = fail(
		EINVAL,
		"@clear is for `uktrace -p PID`, where you are recording that process with -g");
	return true;
}
