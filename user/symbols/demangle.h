/* Readable names for C++ and Rust symbols. */
#pragma once

enum demangling {
	DEMANGLE_SIMPLE, /* scopes and name, without template arguments or parameters */
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

/* Returns the name to show, which the caller frees. */
char *demangle(const char *symbol, enum demangling style);

/* demangle() in one style, for code that does not know the styles. */
typedef char *demangler(const char *symbol);

demangler *demangler_for(enum demangling style);
