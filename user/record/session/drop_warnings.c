#include "user/record/session/drop_warnings.h"

#include "user/base/text.h"
#include "user/plan/selection/aliases.h"

/* Returns whether to go on to the next. */
typedef bool visitor(void *context, const struct subject *subject);

struct telling {
	struct drop_warnings *warnings;
	struct tasks *tasks;
	struct storage_spec *storage;
};

struct search {
	pattern_vec *patterns;
	char *name;
};

static bool visit_one(const struct binaries *binaries, const struct module *module, uint32_t index,
		      visitor *visit, void *context)
{
	const struct function *function = &module->functions.items[index];
	char *name = demangle(function->name, binaries->selection->demangling);
	struct subject subject = aliases_subject(binaries->selection, module, function, name);
	bool goes_on = visit(context, &subject);

	free(name);
	return goes_on;
}

/* Visits the dropped functions that are not in `seen`, and puts them there. */
static void visit_dropped(const struct binaries *binaries, struct table *seen, visitor *visit,
			  void *context)
{
	vec_each(item, &binaries->all) {
		struct binary *binary = *item;

		for (uint32_t i = 0; binary->plan && i < binary->module->functions.count; i++) {
			if (!binary->plan->functions[i].dropped ||
			    table_get(seen, binary->first_function + i))
				continue;
			table_put(seen, binary->first_function + i, binary);
			if (!visit_one(binaries, binary->module, i, visit, context))
				return;
		}
	}
}

static void tell_once(struct telling *telling, const char *name, const char *option,
		      const struct pattern *pattern)
{
	char *what = text_format("%s '%s'", option, pattern->text);

	vec_each(told, &telling->warnings->told) {
		if (!strcmp(*told, what)) {
			free(what);
			return;
		}
	}
	vec_push(&telling->warnings->told, what);
	tasks_warn(telling->tasks,
		   "the overhead budget dropped %.80s, so %.100s no longer sees its calls; "
		   "raise --max-overhead",
		   name, what);
}

static bool tell(void *context, const struct subject *subject)
{
	struct telling *telling = context;
	struct filter_spec *filter = telling->tasks->binaries->selection->filter;
	const struct {
		const char *option;
		pattern_vec *patterns;
	} lists[] = {
		{ "-F", &filter->only },
		{ "-N", &filter->never },
		{ "--snapshot-on", &telling->storage->slow_functions },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i].patterns)
			if (pattern_matches(pattern, subject))
				tell_once(telling, subject->name, lists[i].option, pattern);
	for (size_t i = 0; i < filter->triggered.count; i++)
		if (filter->triggers.items[i].actions != ACTION_HIDE &&
		    pattern_matches(&filter->triggered.items[i], subject))
			tell_once(telling, subject->name,
				  filter_spec_option(filter, &filter->triggered.items[i]),
				  &filter->triggered.items[i]);
	return true;
}

void drop_warnings_tell(struct drop_warnings *warnings, struct tasks *tasks,
			struct storage_spec *storage)
{
	const struct binaries *binaries = tasks->binaries;

	if (!binaries->selection->max_overhead || warnings->facts == binaries->catalog->facts.count)
		return;
	visit_dropped(binaries, &warnings->seen, tell,
		      &(struct telling){ warnings, tasks, storage });
	warnings->facts = binaries->catalog->facts.count;
}

void drop_warnings_free(struct drop_warnings *warnings)
{
	vec_each(told, &warnings->told)
		free(*told);
	vec_free(&warnings->told);
	table_clear(&warnings->seen, NULL);
}

static bool look_at(void *context, const struct subject *subject)
{
	struct search *search = context;

	if (!search->patterns->count || patterns_match(search->patterns, subject))
		search->name = text_copy(subject->name);
	return !search->name;
}

char *drop_warnings_find(const struct binaries *binaries, pattern_vec *patterns)
{
	struct search search = { patterns };
	struct table seen = { 0 };

	visit_dropped(binaries, &seen, look_at, &search);
	table_clear(&seen, NULL);
	return search.name;
}
