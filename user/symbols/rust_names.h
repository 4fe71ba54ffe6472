/* Rust's names, of both mangling schemes. */
#pragma once

#include <stdbool.h>

/* NULL unless the symbol is Rust's. Only a full name has hashes and a v0 name's type arguments. */
char *rust_names_demangle(const char *symbol, bool full);
