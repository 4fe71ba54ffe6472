/* user/plan/values/layouts.h, on a module that has one import; and the table of prototypes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "tests/unit/unit.h"

#include "arch/convention.h"
#include "user/base/text.h"
#include "user/plan/values/layouts.h"
#include "user/plan/values/prototypes.h"

struct fixture {
	struct function import;
	struct module module;
	struct filter_spec filter;
	struct selection selection;
	struct layouts *layouts;
	struct value_builder builder;
};

/* Without a rule, as with -a. */
static void begin(struct fixture *fixture, char *name, const char *rule)
{
	*fixture = (struct fixture){
		.import = { .name = name, .flags = FUNCTION_IMPORT },
		.module = { .name = "program", .functions = { &fixture->import, 1 } },
		.selection = { .filter = &fixture->filter, .auto_arguments = !rule },
	};
	if (rule)
		assert_int_equal(
			argument_spec_add(&fixture->selection.arguments, rule, MATCH_REGEX), 0);
	fixture->layouts = layouts_create(&fixture->module, &fixture->selection);
}

static void end(struct fixture *fixture)
{
	layouts_free(fixture->layouts);
	argument_spec_free(&fixture->selection.arguments);
	value_builder_free(&fixture->builder);
}

/* The last value of a layout, if every read gives the same word. */
static struct value last_value(struct fixture *fixture, const struct layout *layout, uint64_t word)
{
	const struct reading reading = { word, true }, *readings[MAX_READS];
	struct value last = { 0 }, value;
	struct scanner values;

	for (int i = 0; i < MAX_READS; i++)
		readings[i] = &reading;
	layout_render(layout, readings, (struct symbolizer){ 0 }, &fixture->builder);
	for (values = values_begin(value_builder_finish(&fixture->builder));
	     values_next(&values, &value);)
		last = value;
	return last;
}

static struct value last_argument(struct fixture *fixture, uint64_t word)
{
	return last_value(fixture, layouts_of_arguments(fixture->layouts, 0), word);
}

static char *text_of(struct value value)
{
	return text_copy_part(value.text, value.length);
}

TEST(items_become_reads_in_their_order)
{
	const struct recipe *recipe;
	struct fixture fixture;

	begin(&fixture, "f", "f@arg8/s,fparg2,fparg1/80%stack+3");
	recipe = layout_recipe(layouts_of_arguments(fixture.layouts, 0));
	assert_int_equal(recipe->count, 4);
	assert_memory_equal(recipe->reads,
			    ((struct value_read[]){ { READ_STACK, FOLLOW_STRING, 2 },
						    { READ_VECTOR, FOLLOW_NOTHING, 1 },
						    { READ_STACK, FOLLOW_NOTHING, 3 },
						    { READ_STACK, FOLLOW_NOTHING, 4 } }),
			    4 * sizeof(struct value_read));
	assert_null(layouts_of_result(fixture.layouts, 0));
	end(&fixture);
}

TEST(a_value_has_only_the_bits_of_its_size)
{
	struct fixture fixture;
	struct value value;

	begin(&fixture, "f", "f@arg3/i16");
	value = last_argument(&fixture, 0x1234fffe);
	assert_int_equal(value.number, 0xfffe);
	assert_int_equal(value_signed(&value), -2);
	assert_int_equal(value.index, 3);
	end(&fixture);
}

TEST(an_unknown_register_gives_an_unknown_value)
{
	struct fixture fixture;

	begin(&fixture, "f", "f@arg1%rip");
	assert_int_equal(last_argument(&fixture, 1).format, VALUE_UNKNOWN);
	end(&fixture);
}

TEST(values_beyond_a_full_recipe_are_unknown)
{
	char rule[16 * MAX_READS] = "f@arg1";
	struct fixture fixture;

	for (int index = 2; index <= MAX_READS + 1; index++)
		sprintf(rule + strlen(rule), ",arg%d", index);
	begin(&fixture, "f", rule);
	assert_int_equal(layout_recipe(layouts_of_arguments(fixture.layouts, 0))->count, MAX_READS);
	assert_int_equal(last_argument(&fixture, 1).format, VALUE_UNKNOWN);
	end(&fixture);
}

TEST(flags_are_named_only_if_all_their_bits_are_set)
{
	struct fixture fixture;

	begin(&fixture, "open", NULL);
	assert_text(text_of(last_argument(&fixture, O_RDONLY)), "O_RDONLY");
	assert_text(text_of(last_argument(&fixture, O_SYNC | O_RDWR)), "O_SYNC|O_RDWR");
	assert_text(text_of(last_argument(&fixture, O_DSYNC | O_CREAT)), "O_DSYNC|O_CREAT");
	assert_text(text_of(last_argument(&fixture, O_RDWR | 1 << 30)), "O_RDWR+0x40000000");
	end(&fixture);
}

TEST(error_numbers_are_never_combined)
{
	const struct layout *result;
	struct fixture fixture;

	begin(&fixture, "pthread_join", NULL);
	result = layouts_of_result(fixture.layouts, 0);
	assert_text(text_of(last_value(&fixture, result, EDEADLK)), "EDEADLK");
	assert_int_equal(last_value(&fixture, result, 0).format, VALUE_SIGNED);
	assert_int_equal(last_value(&fixture, result, 1001).format, VALUE_SIGNED);
	end(&fixture);
}

static void check_type(const struct parameter *parameter, const char *line)
{
	if (!parameter->place.is_known ||
	    (parameter->format == 'e' && !parameter->enumeration.count))
		fail_msg("unknown type in '%s'", line);
}

static void check_prototype(const char *symbol, const char *const *line, struct table *seen)
{
	struct signature signature = { 0 };
	uint64_t hash = 0;

	for (const char *at = symbol; *at; at++)
		hash = hash * 131 + *at;
	if (table_get(seen, hash))
		fail_msg("%s is declared twice", symbol);
	table_put(seen, hash, seen);
	assert_true(prototypes_find(symbol, &signature));
	vec_each(parameter, &signature.parameters)
		check_type(parameter, *line);
	if (strchr(*line, '='))
		check_type(&signature.result, *line);
	vec_free(&signature.parameters);
}

TEST(every_prototype_is_declared_once_with_known_types)
{
	struct table seen = { 0 };

	for (const char *const *line = prototype_lines; *line; line++) {
		char *symbols = text_copy_part(*line, strcspn(*line, ":"));

		for (char *rest = symbols; rest;)
			check_prototype(strsep(&rest, " "), line, &seen);
		free(symbols);
	}
	assert_false(prototypes_find("mallo", &(struct signature){ 0 }));
	table_clear(&seen, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_become_reads_in_their_order),
		cmocka_unit_test(a_value_has_only_the_bits_of_its_size),
		cmocka_unit_test(an_unknown_register_gives_an_unknown_value),
		cmocka_unit_test(values_beyond_a_full_recipe_are_unknown),
		cmocka_unit_test(flags_are_named_only_if_all_their_bits_are_set),
		cmocka_unit_test(error_numbers_are_never_combined),
		cmocka_unit_test(every_prototype_is_declared_once_with_known_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
