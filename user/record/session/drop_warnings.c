#include "user/record/session/drop_warnings.h"

#include "user/base/text.h"
#include "user/plan/selection/aliases.h"

typedef VEC(struct subject) subject_vec;

/* Lists the dropped functions that are not in `seen`, and puts them there. */
static subject_vec list_dropped(const struct binaries *binaries, struct table *seen)
{
	const struct selection *selection = binaries->selection;
	subject_vec dropped = { 0 };

	vec_each(item, &binaries->all) {
		struct binary *binary = *item;

		for (uint32_t i = 0; binary->plan && i < binary->module->functions.count; i++) {
			const struct function *function = &binary->module->functions.items[i];

			if (!binary->plan->functions[i].dropped ||
			    binary->plan->functions[i].is_paused ||
			    binary->plan->functions[i].entry == ENTRY_NONE ||
			    table_get(seen, binary->first_function + i))
				continue;
			table_put(seen, binary->first_function + i, binary);
			vec_push(&dropped,
				 aliases_subject(selection, binary->module, function,
						 demangle(function->name, selection->demangling)));
		}
	}
	return dropped;
}

static void free_subjects(subject_vec *subjects)
{
	vec_each(subject, subjects)
		free((char *)subject->name);
	vec_free(subjects);
}

static void warn_once(struct drop_warnings *warnings, struct tasks *tasks, const char *name,
		      const char *option, const struct pattern *pattern)
{
	char *what = text_format("%s '%s'", option, pattern->text);

	vec_each(told, &warnings->told) {
		if (!strcmp(*told, what)) {
			free(what);
			return;
		}
	}
	vec_push(&warnings->told, what);
	tasks_warn(tasks,
		   "the overhead budget dropped %.80s, so %.100s no longer sees its calls; "
		   "raise --max-overhead",
		   name, what);
}

static void warn_of_function(struct drop_warnings *warnings, struct tasks *tasks,
			     struct storage_spec *storage, const struct subject *subject)
{
	struct filter_spec *filter = tasks->binaries->selection->filter;
	const struct {
		const char *option;
		pattern_vec *patterns;
	} lists[] = {
		{ "-F", &filter->only },
		{ "-N", &filter->never },
		{ "--snapshot-on", &storage->slow_functions },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i].patterns)
			if (pattern_matches(pattern, subject))
				warn_once(warnings, tasks, subject->name, lists[i].option, pattern);
	for (size_t i = 0; i < filter->triggered.count; i++)
		if (filter->triggers.items[i].actions != ACTION_HIDE &&
		    pattern_matches(&filter->triggered.items[i], subject))
			warn_once(warnings, tasks, subject->name,
				  filter_spec_option(filter, &filter->triggered.items[i]),
				  &filter->triggered.items[i]);
}

void drop_warnings_report(struct drop_warnings *warnings, struct tasks *tasks,
			  struct storage_spec *storage)
{
	const struct binaries *binaries = tasks->binaries;
	subject_vec dropped;

	if (!binaries->selection->max_overhead || warnings->facts == binaries->catalog->facts.count)
		return;
	dropped = list_dropped(binaries, &warnings->seen);
	vec_each(subject, &dropped)
		warn_of_function(warnings, tasks, storage, subject);
	free_subjects(&dropped);
	warnings->facts = binaries->catalog->facts.count;
}

void drop_warnings_free(struct drop_warnings *warnings)
{
	vec_each(told, &warnings->told)
		free(*told);
	vec_free(&warnings->told);
	table_clear(&warnings->seen, NULL);
}

char *drop_warnings_find(const struct binaries *binaries, pattern_vec *patterns)
{
	struct table seen = { 0 };
	subject_vec dropped = list_dropped(binaries, &seen);
	char *name = NULL;

	vec_each(subject, &dropped)
		if (!name && (!patterns->count || patterns_match(patterns, subject)))
			name = text_copy(subject->name);
	free_subjects(&dropped);
	table_clear(&seen, NULL);
	return name;
}
