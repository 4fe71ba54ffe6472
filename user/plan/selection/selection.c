#include "user/plan/selection/selection.h"

#include "user/base/text.h"
#include "user/plan/analysis/known_functions.h"

const char *const probe_style_names[] = { "planned", "classic", NULL };
const char *const engine_names[] = { "auto", "bpf", "mcount", "none", NULL };

/* Whether patterns without a module are meant for it. Of a Python program, its extensions are. */
static bool is_default(const struct selection *selection, const char *module, bool is_program)
{
	if (!selection->python)
		return is_program;
	return !is_program && (strstr(module, ".cpython-") || strstr(module, ".abi3.") ||
			       !text_is_any(module, "lib*", "ld-*"));
}

static bool applies(const struct selection *selection, const struct pattern *pattern,
		    const char *module, bool is_program)
{
	return pattern->module ? pattern_names_module(pattern, module) :
				 is_default(selection, module, is_program);
}

bool selection_wants_all(const struct selection *selection, bool is_program)
{
	vec_each(pattern, &selection->functions)
		if (!pattern->negative)
			return false;
	return is_program && !selection->python &&
	       (!selection->force || selection->nested_library_calls || selection->functions.count);
}

bool selection_picks_in(const struct selection *selection, const char *module, bool is_program)
{
	vec_each(pattern, &selection->functions)
		if (!pattern->negative && applies(selection, pattern, module, is_program))
			return true;
	return false;
}

bool selection_wants_functions(const struct selection *selection, const char *module,
			       bool is_program)
{
	return selection_picks_in(selection, module, is_program) ||
	       selection_wants_all(selection, is_program);
}

bool selection_wants_library_calls(const struct selection *selection, const char *module,
				   bool is_program)
{
	if (selection->python &&
	    !(selection->nested_library_calls && selection_picks_in(selection, module, is_program)))
		return false;
	return !selection->filter->no_library_calls &&
	       (is_program || (selection->nested_library_calls && !library_is_system(module)));
}

bool selection_wants_results(const struct selection *selection)
{
	return selection->auto_arguments || selection->results.patterns.count;
}

bool selection_wants_values(const struct selection *selection)
{
	return selection_wants_results(selection) || selection->arguments.patterns.count ||
	       filter_spec_has_conditions(selection->filter);
}

bool selection_wants_readings(const struct selection *selection)
{
	return selection_wants_values(selection) || selection->watches.watches_cpu ||
	       selection->watches.variables.count ||
	       filter_spec_actions(selection->filter) &
		       (ACTION_READ_FAULTS | ACTION_READ_MEMORY | ACTION_BACKTRACE);
}

bool selection_spans_modules(const struct selection *selection)
{
	vec_each(pattern, &selection->functions)
		if (!pattern->negative && pattern->module)
			return true;
	return selection->nested_library_calls || selection->python;
}

bool selection_wants(struct selection *selection, const struct subject *subject, bool is_program,
		     bool wanted)
{
	if (subject->library_call)
		wanted = selection_wants_library_calls(selection, subject->module, is_program);
	vec_each(pattern, &selection->functions) {
		/* -P picks among a module's own functions, but -U also drops a library call. */
		if (subject->library_call && !pattern->negative)
			continue;
		if ((pattern->module || is_default(selection, subject->module, is_program)) &&
		    pattern_matches(pattern, subject))
			wanted = !pattern->negative;
	}
	return wanted;
}

bool selection_needs_names(const struct selection *selection)
{
	vec_each(pattern, &selection->functions)
		if (strcmp(pattern->name, ".") != 0)
			return true;
	return selection->filter->triggered.count || selection->filter->only.count ||
	       selection->filter->never.count ||
	       (selection_is_separable(selection) && selection_has_patterns(selection));
}

/* Tries a copy, since only other matches show the user that a pattern is of use. */
static bool singles_out(const struct pattern *pattern, const struct subject *subject)
{
	struct pattern copy = *pattern;

	return !copy.negative && strspn(copy.name, ".*") < strlen(copy.name) &&
	       pattern_matches(&copy, subject);
}

bool selection_names(const struct selection *selection, const struct subject *subject)
{
	const struct filter_spec *filter = selection->filter;
	const pattern_vec *lists[] = { &filter->only, &selection->arguments.patterns,
				       &selection->results.patterns, selection->slow_functions,
				       subject->library_call ? NULL : &selection->functions };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; lists[i] && j < lists[i]->count; j++)
			if (singles_out(&lists[i]->items[j], subject))
				return true;
	for (size_t i = 0; i < filter->triggers.count; i++)
		if (filter->triggers.items[i].actions != ACTION_HIDE &&
		    singles_out(&filter->triggered.items[i], subject))
			return true;
	return false;
}

bool selection_has_patterns(const struct selection *selection)
{
	const struct filter_spec *filter = selection->filter;

	return selection->functions.count || selection->arguments.patterns.count ||
	       selection->results.patterns.count || filter->only.count || filter->never.count ||
	       filter->triggered.count || filter->locations.count ||
	       (selection->slow_functions && selection->slow_functions->count);
}

/* A short-lived process, for which --exe is meant, would end before samples had chosen. */
bool selection_allows_outline(const struct selection *selection)
{
	const struct filter_spec *filter = selection->filter;

	return selection->max_overhead && target_spec_is_given(&selection->target) &&
	       !selection->target.executable && selection_wants_all(selection, true) &&
	       !selection->nested_library_calls && !selection->estimates_returns &&
	       !selection->watches.variables.count && !filter->may_change &&
	       !(filter->only.count && filter->depth);
}
