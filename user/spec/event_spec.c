#include "user/spec/event_spec.h"

#include <errno.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/text.h"

/* Not a round number, so that samples do not keep step with a program's own timers. */
#define HIGHEST_RATE 20000

const char *const builtin_events[] = { "linux:schedule",
				       "linux:sched-in",
				       "linux:sched-out",
				       "linux:task-name",
				       "linux:task-new",
				       "linux:task-exit",
				       NULL };

/* The kernel's own spelling, `sched:*`, would mean something else as a regular expression. */
static bool looks_like_glob(const char *text)
{
	const char *star = strchr(text, '*');

	return star && (star == text || !strchr(".])", star[-1]));
}

static int add_builtin(struct event_spec *spec, const char *text, enum matching matching)
{
	pattern_vec patterns = { 0 };
	int status = patterns_add_as(&patterns, text, false, matching);

	for (size_t i = 0; !status && builtin_events[i]; i++)
		if (event_spec_names(&patterns, builtin_events[i], ""))
			spec->wants_schedule |= text_starts_with(builtin_events[i], "linux:sched");
	if (!status && !patterns.items[0].matched)
		status = fail(EINVAL, "there is no event '%s'; see `uktrace --list-event`", text);
	patterns_free(&patterns);
	return status;
}

static int add_tracepoint(struct event_spec *spec, const char *text, size_t length,
			  enum matching matching)
{
	char *name = text_copy_part(text, length);
	int status = patterns_add_as(&spec->tracepoints, name, false, matching);

	free(name);
	return status;
}

int event_spec_add(struct event_spec *spec, const char *text, enum matching matching)
{
	const char *at = strchrnul(text, '@');
	bool is_pattern = strcspn(text, ".?*+^$|([") < (size_t)(at - text);

	if (!is_pattern && !memchr(text, ':', at - text))
		return fail(
			EINVAL,
			"bad event '%s': write PROVIDER:NAME or GROUP:NAME@kernel; see `uktrace --list-event`",
			text);
	if (looks_like_glob(text))
		matching = MATCH_GLOB;
	if (!strcasecmp(at, "@kernel") || !strcasecmp(at, "@k"))
		return add_tracepoint(spec, text, at - text, matching);
	if (text_starts_with(text, "linux:"))
		return add_builtin(spec, text, matching);
	return patterns_add_as(&spec->probes, text, false, matching);
}

int event_spec_set_rate(struct event_spec *spec, const char *text)
{
	char *end = "";
	unsigned long rate = text ? strtoul(text, &end, 10) : DEFAULT_SAMPLE_RATE;

	if (*end || !rate || rate > HIGHEST_RATE)
		return fail(EINVAL,
			    "bad rate '%s' for --sample; give samples per second, from 1 to %d",
			    text, HIGHEST_RATE);
	spec->sample_rate = rate;
	return 0;
}

void event_spec_free(struct event_spec *spec)
{
	patterns_free(&spec->tracepoints);
	patterns_free(&spec->probes);
}

bool event_spec_names(pattern_vec *patterns, const char *event, const char *module)
{
	return patterns_match(patterns, &(struct subject){ event, event, module });
}
