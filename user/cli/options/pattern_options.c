#include "user/cli/options/pattern_options.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"

int add_values(struct options *options, const char *text, uint32_t are_results)
{
	struct selection *selection = &options->selection;

	return argument_spec_add(are_results ? &selection->results : &selection->arguments, text,
				 options->filter.matching);
}

static void extend(char **text, const char *item)
{
	char *longer = text_format("%s%c%s", *text, strchr(*text, '@') ? ',' : '@', item);

	free(*text);
	*text = longer;
}

static bool is_about_values(const char *item)
{
	return trigger_item_is_value(item) || !strcmp(item, "auto-args");
}

/* Returns the trigger without its argN, retval and auto-args items, which go to *values. */
static char *take_out_values(const char *text, char **values)
{
	char *items = text_copy(text), *next = items, *rest = text_copy(strsep(&next, "@"));

	*values = text_copy("");
	while (next) {
		const char *item = strsep(&next, ",@");

		extend(is_about_values(item) ? values : &rest, item);
	}
	free(items);
	return rest;
}

/* A trigger may name values among its actions, which is the same as giving them to -A and -R. */
static int add_trigger_values(struct options *options, const char *pattern, char *values)
{
	int status = 0;

	while (values && !status) {
		const char *item = strsep(&values, ",");
		char *rule = text_copy(pattern);

		extend(&rule, item);
		if (!strcmp(item, "auto-args"))
			status = add_values(options, pattern, false) ?:
					 add_values(options, pattern, true);
		else
			status = add_values(options, rule, text_starts_with(item, "retval"));
		free(rule);
	}
	return status;
}

/* A trigger with only values needs no action, unless its @module looks like a misspelled one. */
static int add_with_values(struct options *options, const char *text, char *values,
			   uint32_t actions)
{
	struct trigger trigger = { actions };
	struct condition condition = { 0 };
	char *pattern;
	int status = trigger_parse(text, &trigger, &condition, &pattern);
	const char *at = strchr(pattern, '@');

	if (!status)
		status = add_trigger_values(options, pattern, values);
	if (!status &&
	    (trigger.actions || condition.index || (at && trigger_guess_action(at + 1).nearest)))
		status = filter_spec_add(&options->filter, text, actions);
	free(pattern);
	return status;
}

/* As in uftrace, `-F '!name'` means `-N name`. */
int add_trigger(struct options *options, const char *text, uint32_t actions)
{
	bool is_negative = actions == ACTION_FILTER && *text == '!';
	char *rest = strrchr(text, '@'), *values;
	int status;

	if (rest && !strcmp(rest, "@clear")) {
		vec_push(&options->cleared,
			 text_copy_part(text + is_negative, rest - text - is_negative));
		return 0;
	}
	if (is_negative)
		actions = ACTION_NOTRACE;
	rest = take_out_values(text + is_negative, &values);
	if (!*values)
		status = filter_spec_add(&options->filter, rest, actions);
	else if (options->command && !options->command->runs_program)
		status = fail(EINVAL, "'%s' asks to record a value; give it to record", text);
	else
		status = add_with_values(options, rest, values + 1, actions);
	free(values);
	free(rest);
	return status;
}

int add_location(struct options *options, const char *text,
		 uint32_t variant __attribute__((unused)))
{
	return filter_spec_add_location(&options->filter, text);
}

int add_patch(struct options *options, const char *text, uint32_t is_negative)
{
	return patterns_add_as(&options->selection.functions, text, is_negative,
			       options->filter.matching);
}
