/* The names of the constants and flags that system calls take. */
#pragma once

#include "user/record/sources/syscall_signatures.h"

/*
 * Writes into the empty `text` the like of "O_RDONLY|O_CLOEXEC", with bits that have no name in
 * hexadecimal. Writes nothing if no part of the number has a name.
 */
void syscall_spell(enum argument_kind kind, uint64_t number, byte_vec *text);
