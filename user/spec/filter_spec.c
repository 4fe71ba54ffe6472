#include "user/spec/filter_spec.h"

#include <errno.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"

static int add_pattern(const struct filter_spec *spec, pattern_vec *patterns, const char *text,
		       struct condition condition)
{
	int status = patterns_add_as(patterns, text, false, spec->matching);

	if (!status)
		vec_last(patterns)->condition = condition;
	return status;
}

static pattern_vec *list_for(struct filter_spec *spec, const char *pattern, uint32_t actions)
{
	if (pattern_is_for_kernel(pattern))
		return actions & ACTION_NOTRACE ? &spec->kernel.never : &spec->kernel.only;
	return actions & ACTION_NOTRACE ? &spec->never : &spec->only;
}

static int fail_without_action(const char *text, const char *pattern)
{
	const char *at = strchr(pattern, '@');
	struct spelling spelling = trigger_guess_action(at ? at + 1 : "");

	return spelling_suggest(&spelling, "",
				fail(EINVAL,
				     "the trigger '%s' has no known action; write FUNCTION@ACTION, "
				     "with an action that `uktrace --help` lists",
				     text));
}

int filter_spec_add(struct filter_spec *spec, const char *text, uint32_t actions)
{
	struct trigger trigger = { actions };
	struct condition condition = { 0 };
	char *pattern;
	int status = trigger_parse(text, &trigger, &condition, &pattern);

	if (!status && !trigger.actions)
		status = fail_without_action(text, pattern);
	if (!status && trigger.actions & RECORDING_ACTIONS && pattern_is_for_kernel(pattern))
		status = fail(
			EINVAL,
			"bad trigger '%s': read= and recover act on the program's own functions; leave out @kernel",
			text);
	if (!status && trigger.actions & (ACTION_FILTER | ACTION_NOTRACE))
		status = add_pattern(spec, list_for(spec, pattern, trigger.actions), pattern,
				     condition);
	trigger.actions &= ~(ACTION_FILTER | ACTION_NOTRACE);
	if (!status && trigger.actions)
		status = add_pattern(spec, &spec->triggered, pattern, condition);
	if (!status && trigger.actions)
		vec_push(&spec->triggers, trigger);
	free(pattern);
	return status;
}

int filter_spec_add_location(struct filter_spec *spec, const char *text)
{
	const char *at = strchrnul(text, '@');
	char *path;
	int status;

	if (at == text || (*at && strcmp(at, "@hide") != 0))
		return fail(EINVAL, "bad location '%s': write FILE or FILE@hide", text);
	path = text_copy_part(text, at - text);
	status = patterns_add_as(&spec->locations, path, *at, spec->matching);
	free(path);
	return status;
}

void filter_spec_free(struct filter_spec *spec)
{
	patterns_free(&spec->only);
	patterns_free(&spec->never);
	patterns_free(&spec->triggered);
	patterns_free(&spec->locations);
	patterns_free(&spec->kernel.only);
	patterns_free(&spec->kernel.never);
	vec_free(&spec->triggers);
}

uint32_t filter_spec_actions(const struct filter_spec *spec)
{
	uint32_t actions = 0;

	vec_each(trigger, &spec->triggers)
		actions |= trigger->actions;
	return actions;
}

const char *filter_spec_option(const struct filter_spec *spec, const struct pattern *triggered)
{
	uint32_t actions = spec->triggers.items[triggered - spec->triggered.items].actions;

	return actions == ACTION_CALLER ? "-C" : actions == ACTION_HIDE ? "-H" : "-T";
}

static bool has_text(const pattern_vec *patterns, const char *text)
{
	vec_each(pattern, patterns)
		if (!strcmp(pattern->text, text))
			return true;
	return false;
}

bool filter_spec_is_filter(const struct filter_spec *spec, const struct pattern *triggered)
{
	return has_text(&spec->only, triggered->text) || has_text(&spec->never, triggered->text);
}

bool filter_spec_has_conditions(const struct filter_spec *spec)
{
	const pattern_vec *lists[] = { &spec->only, &spec->never, &spec->triggered,
				       &spec->kernel.only, &spec->kernel.never };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i])
			if (pattern->condition.index)
				return true;
	return false;
}

bool filter_spec_is_about_kernel(const struct filter_spec *spec)
{
	const struct kernel_filter *kernel = &spec->kernel;

	vec_each(pattern, &spec->triggered)
		if (pattern->in_kernel)
			return true;
	return kernel->only.count || kernel->never.count || kernel->is_expected ||
	       kernel->shows_outside || kernel->hides_user;
}

const char *filter_spec_unrecorded_waits(const struct filter_spec *spec)
{
	uint32_t actions = filter_spec_actions(spec);

	if (spec->no_events || spec->no_schedule)
		return "all";
	if (spec->shortest || actions & ACTION_TIME)
		return spec->no_preemption ?
			       "pre-emptions, and waits shorter than its time filter" :
			       "waits shorter than its time filter";
	if (actions & (ACTION_CALLER | ACTION_TRACE_OFF) || spec->starts_off ||
	    spec->switched_by_signals)
		return spec->no_preemption ? "pre-emptions, and waits in calls that it left out" :
					     "waits in calls that it left out";
	return spec->no_preemption ? "pre-emptions" : NULL;
}

/* A trigger fires at any depth, and a function that is hidden takes up no level. */
uint32_t filter_spec_reach(const struct filter_spec *spec)
{
	return filter_spec_actions(spec) & ~DISPLAY_ACTIONS || spec->locations.count ? 0 :
										       spec->depth;
}

static bool parse_moment(const char *text, struct moment *moment)
{
	const char *unit = parse_timestamp(text, &moment->time);

	moment->is_given = *text;
	moment->is_elapsed = *text && (!unit || *unit);
	return !moment->is_elapsed || !parse_duration(text, &moment->time);
}

int parse_time_range(const char *text, struct time_range *range)
{
	char *start = text_copy(text), *stop = start;
	bool is_good;

	strsep(&stop, "~");
	is_good = stop && parse_moment(start, &range->start) && parse_moment(stop, &range->stop);
	free(start);
	if (!is_good)
		return fail(EINVAL,
			    "bad time range '%s': write START~STOP, START~ or ~STOP, with "
			    "timestamps in seconds or elapsed times such as 40us",
			    text);
	if (range->start.is_given && range->stop.is_given &&
	    range->start.is_elapsed == range->stop.is_elapsed &&
	    range->start.time > range->stop.time)
		return fail(EINVAL, "bad time range '%s': it stops before it starts", text);
	return 0;
}

bool filter_spec_admits_file(struct filter_spec *spec, const char *file)
{
	bool has_wanted = false, is_wanted = false, is_hidden = false;

	vec_each(pattern, &spec->locations) {
		bool matches = file && pattern_matches_path(pattern, file);

		has_wanted |= !pattern->negative;
		is_wanted |= matches && !pattern->negative;
		is_hidden |= matches && pattern->negative;
	}
	return (is_wanted || !has_wanted) && !is_hidden;
}
