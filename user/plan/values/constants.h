/* The C library's names for flags, signals, errors and the like. */
#pragma once

#include "user/symbols/dwarf/signature.h"

/* The set with a name such as `open` or `errno`; an empty one if there is none. */
struct enumeration constants_find(const char *name);
