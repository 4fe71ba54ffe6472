/* user/symbols/demangle.h. The simple names are those that uftrace prints. */
#include <stdlib.h>
#include <string.h>

#include "tests/unit/unit.h"

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/symbols/demangle.h"

static const struct {
	const char *symbol, *simple;
} names[] = {
	{ "main", "main" },
	{ "_Z5twicei", "twice" },
	{ "_ZL6helperv", "helper" },
	{ "_ZN4shop6basketIiEC2Ev", "shop::basket::basket" },
	{ "_ZN4shop6basketIiED1Ev", "shop::basket::~basket" },
	{ "_ZN4shop6basketIiEpLEi", "shop::basket::operator+=" },
	{ "_ZNK1K4sizeEv", "K::size" },
	{ "_ZN1KcviEv", "K::operator(cast)" },
	{ "_Znwm", "operator new" },
	{ "_ZdaPv", "operator delete[]" },
	{ "_ZN12_GLOBAL__N_14workEv", "_GLOBAL__N_1::work" },
	{ "_ZZ4mainENKUlvE_clEv", "main::$_0::operator()" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
	{ "_Z5twicei.constprop.0", "twice" },
	{ "_GLOBAL__sub_I__Z5twicei", "_GLOBAL__sub_I_twice" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
	{ "_ZN3std6Thread4join17hddd6ee66166e6e1dE", "std::Thread::join" },
	{ "_RNvCs1234_7mycrate4work", "mycrate::work" },
	{ "_RINvCs1234_7mycrate4workReEB2_.llvm.123", "mycrate::work" },
	{ "_RNvMCs1234_7mycrateINtB2_4ListhE3new", "mycrate::List::new" },
	{ "_RINvNtCs1_4core3ptr13drop_in_placeINtB2_4ListhEE",
	  "core::ptr::drop_in_place<core::ptr::List>" },
};

TEST(simple_names_have_no_arguments)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_text(demangle(names[i].symbol, DEMANGLE_SIMPLE), names[i].simple);
}

TEST(full_names_have_them)
{
	assert_text(demangle("_ZN4shop6basketIiEpLEi", DEMANGLE_FULL),
		    "shop::basket<int>::operator+=(int)");
	assert_text(demangle("_ZNK1K4sizeEv", DEMANGLE_FULL), "K::size() const");
}

TEST(demangling_can_be_off)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_text(demangle(names[i].symbol, DEMANGLE_NONE), names[i].symbol);
}

TEST(what_is_not_mangled_stays_as_it_is)
{
	static const char *const plain[] = { "", "_", "i", "f", "_Z", "_R", "_Zebra", "_Run" };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		assert_text(demangle(plain[i], DEMANGLE_SIMPLE), plain[i]);
		assert_text(demangle(plain[i], DEMANGLE_FULL), plain[i]);
	}
}

TEST(damaged_symbols_still_get_a_name)
{
	static const char letters[] = "0123456789_CDEIKLNSTUZacilv.";

	for (int round = 0; round < 20000; round++) {
		char *symbol = text_copy(names[next_random() % ARRAY_SIZE(names)].symbol), *name;

		for (int i = 0; i < 2; i++)
			symbol[next_random() % strlen(symbol)] =
				letters[next_random() % strlen(letters)];
		name = demangle(symbol, round % 2 ? DEMANGLE_SIMPLE : DEMANGLE_FULL);
		assert_non_null(name);
		free(name);
		free(symbol);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simple_names_have_no_arguments),
		cmocka_unit_test(full_names_have_them),
		cmocka_unit_test(demangling_can_be_off),
		cmocka_unit_test(what_is_not_mangled_stays_as_it_is),
		cmocka_unit_test(damaged_symbols_still_get_a_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
