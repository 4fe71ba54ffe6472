#include "user/plan/selection/aliases.h"

#include "user/base/text.h"
#include "user/plan/analysis/known_functions.h"

struct subject aliases_subject(const struct selection *selection, const struct module *module,
			       const struct function *function, const char *shown)
{
	return (struct subject){ shown,
				 function->name,
				 module->name,
				 function->flags & FUNCTION_IMPORT,
				 .aliases = function->aliases,
				 .demangle = demangler_for(selection->demangling) };
}

/* The planner recognises these functions by name, so they must not be shown by an alias. */
static bool is_known_by_name(const struct function *function)
{
	return function->flags & FUNCTION_COLD || function_is_plumbing(function) ||
	       function_has(function, TRAIT_LEADS_TO_MAIN) || function_inspects_caller(function) ||
	       function_has(function, TRAIT_CANCELS_THREAD) ||
	       function_has(function, TRAIT_INSTALLS_HANDLER) ||
	       function_has(function, TRAIT_RUNS_AS_COPY);
}

/*
 * How strongly the selection asks for a name. A rule for values brings types with it, so it counts
 * for more than a filter. A name that is spelled out counts for more than an expression.
 */
static unsigned demand_for(struct selection *selection, const struct module *module,
			   const char *symbol)
{
	pattern_vec *lists[] = { &selection->functions, &selection->filter->triggered,
				 &selection->filter->only, &selection->results.patterns,
				 &selection->arguments.patterns };
	char *shown = demangle(symbol, selection->demangling);
	const struct subject subject = { shown, symbol, module->name };
	unsigned demand = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_each(pattern, lists[i]) {
			struct pattern trial =
				*pattern; /* only a traced function counts as a match */
			bool is_exact =
				!strcmp(pattern->name, shown) || !strcmp(pattern->name, symbol);

			if (!pattern->negative && pattern_matches(&trial, &subject))
				demand |= 1U << (2 * i + is_exact);
		}
	}
	free(shown);
	return demand;
}

static void swap_name(struct function *function, const char *alias, size_t length)
{
	char *aliases = text_format("%.*s%s%s", (int)(alias - function->aliases), function->aliases,
				    function->name, alias + length);

	free(function->name);
	function->name = text_copy_part(alias, length);
	free(function->aliases);
	function->aliases = aliases;
}

static void choose_name(struct module *module, struct selection *selection,
			struct function *function)
{
	unsigned most = demand_for(selection, module, function->name);
	const char *best = NULL;

	text_each_word(alias, length, function->aliases) {
		struct function renamed = { .name = text_copy_part(alias, length) };
		unsigned demand = demand_for(selection, module, renamed.name);

		if (demand > most && !function_is_plumbing(&renamed)) {
			most = demand;
			best = alias;
		}
		free(renamed.name);
	}
	if (best)
		swap_name(function, best, strcspn(best, " "));
}

void aliases_choose_names(struct module *module, struct selection *selection)
{
	if (!selection_needs_names(selection) && !selection_wants_values(selection))
		return;
	vec_each(function, &module->functions)
		if (function->aliases && !is_known_by_name(function))
			choose_name(module, selection, function);
}
