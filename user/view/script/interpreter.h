/* The interface of a scripting language. Its library is loaded when a script opens, and once. */
#pragma once

#include "user/base/vec.h"

enum callback {
	CALLBACK_BEGIN,
	CALLBACK_ENTRY,
	CALLBACK_EXIT,
	CALLBACK_EVENT,
	CALLBACK_END,
	CALLBACK_LIFECYCLE, /* stands in for those below that the script lacks */
	CALLBACK_PROCESS_BEGIN,
	CALLBACK_PROCESS_END,
	CALLBACK_THREAD_BEGIN,
	CALLBACK_THREAD_END,
	CALLBACK_FORK,
	CALLBACK_EXEC,
	CALLBACK_LIBRARY_LOAD,
	CALLBACK_LIBRARY_UNLOAD,
	CALLBACK_SIGNAL,
	CALLBACKS,
};

extern const char *const callback_names[CALLBACKS];

#define FUNCTION_LIST "UFTRACE_FUNCS"

enum field_type {
	FIELD_NOTHING,
	FIELD_TRUTH,
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_REAL, /* the number holds the bits of a double */
	FIELD_TEXT, /* the number is its length */
	FIELD_LIST, /* of as many fields as the number says, which follow, and are no lists */
};

/* One part of the context that a callback is given. */
struct field {
	const char *key; /* equal pointers mean equal texts; NULL for an item of a list */
	enum field_type type;
	uint64_t number;
	const char *text;
};

typedef VEC(struct field) field_vec;
typedef VEC(char *) name_vec;

enum outcome {
	OUTCOME_DONE,
	OUTCOME_ERROR, /* failure() gives the line and the cause */
	OUTCOME_LEFT, /* the script asked to exit, or nobody reads its output any more */
	OUTCOME_GAVE_UP, /* it asked to exit with a failure, which failure() describes */
};

struct interpreter {
	/* Runs the script's top level. close() is needed even after a failure. */
	enum outcome (*open)(const char *path, const char *source, size_t size);

	bool (*find)(enum callback callback);

	/* Appends copies of the names in FUNCTION_LIST. False if that is not a list of strings. */
	bool (*list_functions)(name_vec *names);

	/* With NULL for `context`, the callback gets no argument. `loud` prints a traceback. */
	enum outcome (*call)(enum callback callback, const field_vec *context, bool loud);

	/* Flushes the script's output, and lets its other threads run until `wait` returns. */
	void (*rest)(void (*wait)(void *context), void *context);

	/* Returns false if output was lost, other than to a reader that had left. */
	bool (*close)(void);
};

/* A language that was left out of the build has NULL for each function. */
extern const struct interpreter python_interpreter, lua_interpreter;

struct import {
	const char *name;
	void *pointer; /* where the symbol's address goes */
};

/* Loads a library for good, so that a script's native modules find its symbols too. */
int interpreter_import(const char *library, const char *package, const struct import *imports,
		       size_t count);
