/* What C++ adds to the passing of a structure, as far as the class itself decides. */
#pragma once

#include "user/symbols/dwarf/debug_entries.h"

/* Whether its own special or virtual members make callers pass the address of a copy. */
bool debug_class_needs_address(Dwarf_Die *class);

/* Whether it is libstdc++'s std::string, which begins with a pointer to its text. */
bool debug_class_is_string(Dwarf_Die *class);
