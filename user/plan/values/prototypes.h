/* The signatures of well-known functions of the C and C++ libraries. */
#pragma once

#include "user/symbols/dwarf/signature.h"

/* Fills a zeroed signature, whose vector the caller frees; or returns false. */
bool prototypes_find(const char *symbol, struct signature *signature);

/*
 * Lines of `SYMBOL...: TYPE... [= TYPE]`, and then NULL. A type is one of the words in
 * prototypes.c, or a set of constants. Arguments that may be absent are left out.
 */
extern const char *const prototype_lines[];
