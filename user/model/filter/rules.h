/* What a filter's patterns say about each call. A function's name is matched only once. */
#pragma once

#include "user/model/lookup/details.h"
#include "user/spec/filter_spec.h"
#include "user/store/event.h"
#include "user/symbols/demangle.h"

struct conditional_trigger {
	const struct condition *condition;
	struct trigger trigger;
};

struct function_rule {
	struct trigger trigger; /* with -F, -N and -L as actions */
	VEC(struct conditional_trigger) conditionals;
};

struct rules {
	struct filter_spec *spec;
	const struct catalog *catalog;
	enum demangling demangling;
	struct details *details;
	VEC(struct function_rule *) by_function; /* NULL until the function's first call */
	struct function_rule nothing; /* shared by the functions that no pattern matches */
	uint64_t undecided; /* conditions on an argument that the recording lacks */
};

/* The catalog may grow while the rules are in use. */
void rules_init(struct rules *rules, struct filter_spec *spec, const struct catalog *catalog,
		enum demangling demangling);
void rules_free(struct rules *rules);

/* The slow path of rules_for_call(). */
struct trigger rules_evaluate(struct rules *rules, const struct event *entry);

static inline struct trigger rules_for_call(struct rules *rules, const struct event *entry)
{
	if (entry->function < rules->by_function.count &&
	    rules->by_function.items[entry->function] == &rules->nothing)
		return (struct trigger){ 0 };
	return rules_evaluate(rules, entry);
}

/* Whether one of the spec's patterns matches anything in the catalog. */
bool rules_can_match(struct rules *rules, const struct pattern *pattern);
