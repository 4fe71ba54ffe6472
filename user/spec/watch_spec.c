#include "user/spec/watch_spec.h"

#include <errno.h>
#include <signal.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/trigger.h"

int watch_spec_add_point(struct watch_spec *watches, const char *text)
{
	const char *name = text_starts_with(text, "var:") ? text + strlen("var:") : "";

	if (!strcasecmp(text, "cpu")) {
		watches->watches_cpu = true;
		return 0;
	}
	if (!*name)
		return fail(EINVAL, "bad watch point '%s': give cpu or var:NAME", text);
	if (watches->variables.count == MAX_WATCHED_VARIABLES)
		return fail(EINVAL, "too many watch points: give at most %d variables",
			    MAX_WATCHED_VARIABLES);
	vec_push(&watches->variables, text_copy(name));
	return 0;
}

/* 0 for one that cannot be caught, or that stands for a fault. */
static int signal_named(const char *text)
{
	const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;
	char *end;
	long number = strtol(name, &end, 10);

	if (*end)
		number = 0;
	for (int i = 1; i < SIGRTMIN; i++)
		if (sigabbrev_np(i) && !strcasecmp(name, sigabbrev_np(i)))
			number = i;
	if (!strncasecmp(name, "RTMIN", 5) || !strncasecmp(name, "RTMAX", 5)) {
		number = strtol(name + 5, &end, 10);
		if (*end || number > SIGNAL_LIMIT)
			return 0;
		number += strncasecmp(name, "RTMIN", 5) ? SIGRTMAX : SIGRTMIN;
	}
	if (number < 1 || number >= SIGNAL_LIMIT ||
	    (number < SIGRTMIN && !sigabbrev_np((int)number)))
		return 0;
	return number == SIGKILL || number == SIGSTOP || number == SIGSEGV || number == SIGBUS ||
			       number == SIGILL || number == SIGFPE || number == SIGTRAP ?
		       0 :
		       (int)number;
}

int watch_spec_add_signal(struct watch_spec *watches, const char *text)
{
	struct trigger trigger = { 0 };
	struct condition condition = { 0 };
	char *name;
	int status = trigger_parse(text, &trigger, &condition, &name), signal = signal_named(name);

	free(name);
	if (status || !signal || !trigger.actions || condition.index ||
	    trigger.actions & ~(ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH))
		return fail(
			EINVAL,
			"bad --signal '%s': write SIGNAL@ACTION, as in SIGUSR1@finish, with trace_on, trace_off or finish",
			text);
	watches->signal_actions[signal] |= trigger.actions;
	return 0;
}

uint64_t watch_spec_signals(const struct watch_spec *watches)
{
	uint64_t set = 0;

	for (int i = 1; i < SIGNAL_LIMIT; i++)
		set |= (uint64_t) !!watches->signal_actions[i] << (i - 1);
	return set;
}

void watch_spec_free(struct watch_spec *watches)
{
	vec_each(name, &watches->variables)
		free(*name);
	vec_free(&watches->variables);
}
