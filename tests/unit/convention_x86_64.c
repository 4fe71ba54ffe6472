/* arch/convention.h: the System V ABI's places for arguments. */
#include <string.h>

#include "tests/unit/unit.h"

#include "arch/convention.h"

#define assert_place(place, name) assert_true(is_same(place, arch_named_place(name)))
#define assert_slot(place, slot) assert_true(is_same(place, arch_stack_place(slot)))

static bool is_same(struct place a, struct place b)
{
	return a.is_known && b.is_known && a.source == b.source && a.index == b.index;
}

/* A structure with a member for each letter: char, int, long, float, double or extended. */
static struct shape shape_of(const char *members)
{
	static const char letters[] = "cilfdx";
	static const uint64_t sizes[] = { 1, 4, 8, 4, 8, 16 };
	static const enum scalar_kind kinds[] = { SCALAR_INTEGER, SCALAR_INTEGER, SCALAR_INTEGER,
						  SCALAR_REAL,	  SCALAR_REAL,	  SCALAR_EXTENDED };
	struct shape shape = { 0 };

	for (; *members; members++) {
		size_t type = strchr(letters, *members) - letters;
		uint64_t size = sizes[type], offset = (shape.size + size - 1) / size * size;

		arch_shape_add(&shape, offset, size, kinds[type]);
		shape.size = offset + size;
		shape.alignment = size > shape.alignment ? size : shape.alignment;
	}
	return shape;
}

static struct place pass(struct allocation *allocation, const char *members)
{
	struct shape shape = shape_of(members);

	return arch_allocate(allocation, &shape);
}

TEST(integers_and_reals_are_counted_apart)
{
	struct allocation allocation = { 0 };

	assert_place(pass(&allocation, "i"), "rdi");
	assert_place(pass(&allocation, "d"), "xmm0");
	assert_place(pass(&allocation, "c"), "rsi");
	assert_place(pass(&allocation, "f"), "xmm1");
}

TEST(each_word_of_a_structure_has_its_class)
{
	struct allocation allocation = { 0 };

	assert_place(pass(&allocation, "fi"), "rdi");
	assert_place(pass(&allocation, "fff"), "xmm0");
	assert_place(pass(&allocation, "dl"), "xmm2");
	assert_false(pass(&allocation, "").is_known);
	assert_place(pass(&allocation, "l"), "rdx");
	assert_place(pass(&allocation, "d"), "xmm3");
}

TEST(a_structure_is_never_split_between_registers_and_stack)
{
	struct allocation allocation = { .general = 5 };

	assert_slot(pass(&allocation, "ll"), 1);
	assert_place(pass(&allocation, "i"), "r9");
	assert_slot(pass(&allocation, "dl"), 3);
	assert_place(pass(&allocation, "d"), "xmm0");
}

TEST(the_stack_keeps_alignment)
{
	struct allocation allocation = { 0 };

	assert_slot(pass(&allocation, "lll"), 1);
	assert_slot(pass(&allocation, "x"), 5);
	assert_slot(pass(&allocation, "iiiii"), 7);
	assert_int_equal(allocation.slots, 9);
}

TEST(large_and_unaligned_results_are_in_memory)
{
	struct shape large = shape_of("lll"), extended = shape_of("x"), packed = shape_of("cccc");

	assert_true(arch_returns_in_memory(&large));
	assert_false(arch_returns_in_memory(&extended));
	assert_false(arch_returns_in_memory(&packed));
	arch_shape_add(&packed, 1, 2, SCALAR_INTEGER);
	assert_true(arch_returns_in_memory(&packed));
}

TEST(places_have_numbers)
{
	for (unsigned index = 1; index < 20; index++)
		assert_int_equal(arch_integer_index(arch_integer_place(index)), index);
	assert_place(arch_integer_place(4), "RCX");
	assert_place(arch_real_place(8, sizeof(double)), "xmm7");
	assert_slot(arch_real_place(9, sizeof(double)), 1);
	assert_place(arch_dwarf_place(1), "rdx");
	assert_place(arch_dwarf_place(18), "xmm1");
	assert_slot(arch_frame_place(0), 1);
	assert_slot(arch_entry_stack_place(16), 2);
}

TEST(what_holds_no_argument_is_no_place)
{
	assert_false(arch_named_place("rbx").is_known);
	assert_false(arch_named_place("xmm8").is_known);
	assert_false(arch_dwarf_place(3).is_known);
	assert_false(arch_frame_place(-24).is_known);
	assert_false(arch_entry_stack_place(0).is_known);
	assert_false(arch_stack_place(1 << 20).is_known);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_and_reals_are_counted_apart),
		cmocka_unit_test(each_word_of_a_structure_has_its_class),
		cmocka_unit_test(a_structure_is_never_split_between_registers_and_stack),
		cmocka_unit_test(the_stack_keeps_alignment),
		cmocka_unit_test(large_and_unaligned_results_are_in_memory),
		cmocka_unit_test(places_have_numbers),
		cmocka_unit_test(what_holds_no_argument_is_no_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
