#include "user/model/filter/rules.h"

#include "user/store/values.h"

void rules_init(struct rules *rules, struct filter_spec *spec, const struct catalog *catalog,
		enum demangling demangling)
{
	*rules = (struct rules){ spec, catalog, demangling, details_create(catalog) };
}

void rules_free(struct rules *rules)
{
	vec_each(rule, &rules->by_function) {
		if (*rule && *rule != &rules->nothing) {
			vec_free(&(*rule)->conditionals);
			free(*rule);
		}
	}
	vec_free(&rules->by_function);
	details_free(rules->details);
}

static void try_pattern(struct function_rule *rule, struct pattern *pattern,
			const struct subject *subject, struct trigger trigger)
{
	if (!pattern_matches(pattern, subject))
		return;
	if (pattern->condition.index)
		vec_push(&rule->conditionals, { &pattern->condition, trigger });
	else
		trigger_merge(&rule->trigger, &trigger);
}

static void match_name(const struct rules *rules, uint32_t function, struct function_rule *rule)
{
	struct filter_spec *spec = rules->spec;
	char *name = demangle(rules->catalog->functions.items[function].symbol, rules->demangling);
	struct subject subject = details_subject(rules->details, function, name, rules->demangling);

	vec_each(pattern, &spec->only)
		try_pattern(rule, pattern, &subject, (struct trigger){ ACTION_FILTER });
	vec_each(pattern, &spec->never)
		try_pattern(rule, pattern, &subject, (struct trigger){ ACTION_NOTRACE });
	vec_each(pattern, &spec->kernel.only)
		try_pattern(rule, pattern, &subject, (struct trigger){ ACTION_KERNEL_FILTER });
	vec_each(pattern, &spec->kernel.never)
		try_pattern(rule, pattern, &subject, (struct trigger){ ACTION_NOTRACE });
	for (size_t i = 0; i < spec->triggered.count; i++)
		try_pattern(rule, &spec->triggered.items[i], &subject, spec->triggers.items[i]);
	free(name);
}

static struct function_rule *make_rule(struct rules *rules, uint32_t number)
{
	const struct catalog_function *function = &rules->catalog->functions.items[number];
	const struct filter_spec *spec = rules->spec;
	struct function_rule rule = { 0 };

	if (!function->is_wait &&
	    (spec->only.count || spec->never.count || spec->triggered.count || function->in_kernel))
		match_name(rules, number, &rule);
	if (spec->locations.count &&
	    !filter_spec_admits_file(rules->spec,
				     details_find(rules->details, number, DETAIL_SOURCE).text))
		rule.trigger.actions |= ACTION_HIDE;
	if (!rule.trigger.actions && !rule.conditionals.count)
		return &rules->nothing;
	return duplicate(&rule, sizeof(rule));
}

static const struct function_rule *rule_of(struct rules *rules, uint32_t function)
{
	while (rules->by_function.count <= function)
		vec_push(&rules->by_function, NULL);
	if (!rules->by_function.items[function])
		rules->by_function.items[function] = make_rule(rules, function);
	return rules->by_function.items[function];
}

static bool holds(struct rules *rules, const struct condition *condition, const uint8_t *values)
{
	struct scanner scanner = values_begin(values);

	for (struct value value; values_next(&scanner, &value);) {
		bool has_sign = value.format <= VALUE_SIGNED || value.format == VALUE_ENUMERATOR;

		if (value.index == condition->index)
			return condition_holds(condition, has_sign ? value_signed(&value) :
								     (int64_t)value.number);
	}
	rules->undecided++;
	return false;
}

struct trigger rules_evaluate(struct rules *rules, const struct event *entry)
{
	const struct function_rule *rule = rule_of(rules, entry->function);
	struct trigger trigger = rule->trigger;

	vec_each(conditional, &rule->conditionals)
		if (holds(rules, conditional->condition, entry->values))
			trigger_merge(&trigger, &conditional->trigger);
	return trigger;
}

bool rules_can_match(struct rules *rules, const struct pattern *pattern)
{
	for (uint32_t i = 0; !pattern->matched && i < rules->catalog->functions.count; i++)
		rule_of(rules, i);
	return pattern->matched;
}
