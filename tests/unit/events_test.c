#include "tests/unit/unit.h"

#include "arch/assembly.h"
#include "user/store/event_values/samples.h"

#define NONE NO_REGISTER

TEST(operands_are_understood)
{
	static const struct {
		const char *text;
		struct written_operand expected;
	} cases[] = {
		{ "%eax", { 0, 0, NONE, 1 } },
		{ "%dh", { 0, 2, NONE, 1, 8 } },
		{ "%r15b", { 0, 15, NONE, 1 } },
		{ "$-5", { -5, NONE, NONE, 1 } },
		{ "-0x14(%rbp)", { -20, 5, NONE, 1, 0, true } },
		{ "(%rsi,%r9,4)", { 0, 6, 9, 4, 0, true } },
		{ "table(,%rdi,8)", { 0, NONE, 7, 8, 0, true, "table" } },
		{ "16+table(%rip)", { 16, NONE, NONE, 1, 0, true, "table" } },
		{ "count.0-8(%rip)", { -8, NONE, NONE, 1, 0, true, "count.0" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct written_operand *expected = &cases[i].expected;
		struct written_operand operand;

		assert_true(arch_parse_operand(cases[i].text, &operand));
		assert_int_equal(operand.displacement, expected->displacement);
		assert_int_equal(operand.base, expected->base);
		assert_int_equal(operand.index, expected->index);
		assert_int_equal(operand.scale, expected->scale);
		assert_int_equal(operand.shift, expected->shift);
		assert_int_equal(operand.in_memory, expected->in_memory);
		assert_string_equal(operand.symbol, expected->symbol);
	}
}

TEST(other_operands_are_refused)
{
	static const char *const texts[] = { "",    "%",      "%xmm0",	 "%fs:8", "%fs:x@tpoff",
					     "8(",  "8(%rax", "8(%rip)", "a+b",	  "-",
					     "(,)", "%rax,",  "%r16" };
	struct written_operand operand;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_false(arch_parse_operand(texts[i], &operand));
}

TEST(sample_names_no_text_that_the_catalog_lacks)
{
	struct sample written = { 0x1234, true, false }, read = { 0 };
	struct value_builder builder = { 0 };

	vec_push(&written.frames, { 3, 4, 0x1200 });
	sample_get(sample_put(&builder, &written), 3, &read);
	assert_true(read.address == 0x1234 && read.in_kernel && !read.is_cut);
	assert_int_equal(read.frames.count, 1);
	assert_memory_equal(read.frames.items, (&(struct sample_frame){ 3, 0, 0x1200 }),
			    sizeof(struct sample_frame));
	sample_get(NULL, 3, &read);
	assert_int_equal(read.frames.count, 0);
	vec_free(&written.frames);
	vec_free(&read.frames);
	value_builder_free(&builder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operands_are_understood),
		cmocka_unit_test(other_operands_are_refused),
		cmocka_unit_test(sample_names_no_text_that_the_catalog_lacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
