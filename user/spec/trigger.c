#include "user/spec/trigger.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"

static int take_depth(struct trigger *trigger, const char *text)
{
	trigger->depth = 0;
	return strcmp(text, "0") != 0 ? parse_depth(text, &trigger->depth) : 0;
}

static int take_time(struct trigger *trigger, const char *text)
{
	return parse_duration(text, &trigger->time);
}

static int take_size(struct trigger *trigger, const char *text)
{
	return parse_size(text, &trigger->size);
}

static int take_color(struct trigger *trigger, const char *text)
{
	static const char *const names[] = { "red",	"green", "blue", "yellow",
					     "magenta", "cyan",	 "bold", "gray" };

	for (trigger->color = 0; trigger->color < ARRAY_SIZE(names); trigger->color++)
		if (!strcasecmp(text, names[trigger->color]))
			return 0;
	return fail(EINVAL,
		    "bad color '%s': give red, green, blue, yellow, magenta, cyan, bold or gray",
		    text);
}

/* MAX, SKIP:MAX or SKIP: */
static int take_frames(struct trigger *trigger, const char *text)
{
	const char *colon = strchr(text, ':'), *most = colon ? colon + 1 : text;
	char *skip = colon ? text_copy_part(text, colon - text) : text_copy("0");
	bool bad = (strcmp(skip, "0") != 0 && parse_depth(skip, &trigger->skipped_frames)) ||
		   ((*most || !colon) && parse_depth(most, &trigger->most_frames));

	free(skip);
	return bad ? fail(EINVAL,
			  "bad backtrace '%s': give numbers of frames as MAX, SKIP:MAX or SKIP:, with MAX from 1 up",
			  text) :
		     0;
}

/* A name that ends in `=` takes an operand. */
static const struct action_entry {
	const char *name;
	enum action action;
	int (*take)(struct trigger *trigger, const char *operand);
} action_table[] = {
	{ "filter", ACTION_FILTER },
	{ "notrace", ACTION_NOTRACE },
	{ "hide", ACTION_HIDE },
	{ "caller", ACTION_CALLER },
	{ "depth=", ACTION_DEPTH, take_depth },
	{ "time=", ACTION_TIME, take_time },
	{ "size=", ACTION_SIZE, take_size },
	{ "trace", ACTION_TRACE },
	{ "trace_off", ACTION_TRACE_OFF },
	{ "trace_on", ACTION_TRACE_ON },
	{ "traceoff", ACTION_TRACE_OFF },
	{ "traceon", ACTION_TRACE_ON },
	{ "finish", ACTION_FINISH },
	{ "backtrace", ACTION_BACKTRACE },
	{ "backtrace=", ACTION_BACKTRACE, take_frames },
	{ "color=", ACTION_COLOR, take_color },
	{ "read=proc/statm", ACTION_READ_MEMORY },
	{ "read=page-fault", ACTION_READ_FAULTS },
	{ "read=pmu-cycle", ACTION_READ_PMU },
	{ "read=pmu-cache", ACTION_READ_PMU },
	{ "read=pmu-branch", ACTION_READ_PMU },
	{ "recover", ACTION_RECOVER },
	{ NULL },
};

bool trigger_item_is_value(const char *item)
{
	const char *number =
		item + (text_starts_with(item, "fp") ? strlen("fparg") : strlen("arg"));

	if (text_starts_with(item, "arg") || text_starts_with(item, "fparg"))
		return *number >= '0' && *number <= '9';
	return text_is_any(item, "retval", "retval/*");
}

struct spelling trigger_guess_action(const char *item)
{
	static const char *const others[] = { "retval", "auto-args", "clear", "arg1", "arg2",
					      "arg3",	"arg4",	     "arg5",  "arg6" };
	const char *equals = strchr(item, '=');
	struct spelling whole = { item, strlen(item) };
	struct spelling name = { item, equals ? (size_t)(equals + 1 - item) : whole.length };

	for (const struct action_entry *entry = action_table; entry->name; entry++) {
		spelling_offer(&whole, entry->name);
		if (equals && entry->take)
			spelling_offer(&name, entry->name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		spelling_offer(&whole, others[i]);
	return name.nearest ? name : whole;
}

/* Of two words that name no action, one may be the module. */
static int fail_unknown(const char *item, const char *module)
{
	bool blames_item = strchr(item, '=') || trigger_guess_action(item).nearest;
	const char *word = blames_item ? item : module;
	struct spelling spelling = trigger_guess_action(word);

	return spelling_suggest(
		&spelling, "",
		fail(EINVAL, "unknown action '%s'; `uktrace --help` lists the actions", word));
}

static int take_item(const char *item, struct trigger *trigger, struct condition *condition,
		     const char **module)
{
	for (const struct action_entry *entry = action_table; entry->name; entry++) {
		size_t length = strlen(entry->name);

		if (strncasecmp(item, entry->name, length) != 0 || (!entry->take && item[length]))
			continue;
		trigger->actions |= entry->action;
		return entry->take ? entry->take(trigger, item + length) : 0;
	}
	if (text_starts_with(item, "if:"))
		return condition_parse(item + strlen("if:"), condition);
	if (!strcmp(item, "callsite") || !strcmp(item, "clear"))
		return fail(ENOTSUP, "the action '%s' is not available in this build; leave it out",
			    item);
	if (*module || strchr(item, '='))
		return fail_unknown(item, *module);
	*module = item;
	return 0;
}

int trigger_parse(const char *text, struct trigger *trigger, struct condition *condition,
		  char **pattern)
{
	char *copy = text_copy(text), *rest = copy;
	const char *name = strsep(&rest, "@"), *module = NULL;
	int status = 0;

	while (rest && !status)
		status = take_item(strsep(&rest, ",@"), trigger, condition, &module);
	*pattern = module ? text_format("%s@%s", name, module) : text_copy(name);
	free(copy);
	return status;
}

void trigger_merge(struct trigger *trigger, const struct trigger *later)
{
	if (later->actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		trigger->actions &= ~(ACTION_TRACE_ON | ACTION_TRACE_OFF);
	trigger->actions |= later->actions;
	if (later->actions & ACTION_DEPTH)
		trigger->depth = later->depth;
	if (later->actions & ACTION_TIME)
		trigger->time = later->time;
	if (later->actions & ACTION_SIZE)
		trigger->size = later->size;
	if (later->actions & ACTION_BACKTRACE) {
		trigger->skipped_frames = later->skipped_frames;
		trigger->most_frames = later->most_frames;
	}
	if (later->actions & ACTION_COLOR)
		trigger->color = later->color;
}
