#include "user/model/lookup/suggestions.h"

#include "user/base/spelling.h"
#include "user/base/text.h"
#include "user/spec/trigger.h"

static const char *nearest_action(const struct pattern *pattern, const struct catalog *catalog)
{
	if (!pattern->module)
		return NULL;
	vec_each(module, &catalog->modules)
		if (pattern_names_module(pattern, text_file_name(module->path)))
			return NULL;
	return trigger_guess_action(pattern->module).nearest;
}

/* NULL also if the name is spelled right, and something else is amiss. */
static char *nearest_function(const char *typed, const struct catalog *catalog,
			      enum demangling demangling)
{
	struct spelling spelling = { typed, strlen(typed) };
	char *nearest = NULL;
	bool is_right = false;

	vec_each(function, &catalog->functions) {
		char *name = demangle(function->symbol, demangling);

		is_right |= !strcmp(name, typed);
		spelling_offer(&spelling, name);
		if (spelling.nearest == name) {
			free(nearest);
			nearest = name;
		} else {
			free(name);
		}
	}
	if (!is_right)
		return nearest;
	free(nearest);
	return NULL;
}

char *suggest_for_pattern(const struct pattern *pattern, const struct catalog *catalog,
			  enum demangling demangling)
{
	const char *action = nearest_action(pattern, catalog);
	char *word =
		action ? text_copy(action) : nearest_function(pattern->name, catalog, demangling);
	char *guess = word ? text_format(" (did you mean `%s`?)", word) : text_copy("");

	free(word);
	return guess;
}
