/*
 * The hook for Python. It reports every call, and the recorder decides which to show. All of it
 * runs under the GIL, leaves no exception behind, and runs none of the program's code.
 */
#pragma once

#include "mcount-compat/cpython.h"
#include "mcount-compat/runtime.h"

#pragma GCC visibility push(hidden)

/* NULL once the process is no longer traced. */
static inline struct python_session *python_shared(void)
{
	struct session *shared = session;

	return shared ? &shared->python : NULL;
}

/* python_messages.c. The body of the next message; it begins zeroed. */
struct body {
	uint64_t size;
};

static inline void python_send(enum python_message message, uint64_t function)
{
	records_put(HOOK_PYTHON, function, message, NULL);
}

void python_add_word(struct body *body, uint64_t word);
void python_add_bytes(struct body *body, const char *text, size_t length);
void python_add_text(struct body *body, const char *text);

/* Anything but a string, and NULL too, counts as empty. */
void python_add_string(struct body *body, py_object *string);

bool python_texts_equal(const char *first, const char *second);

/* A new reference or NULL; and a number, or else 0. */
py_object *python_attribute(py_object *object, const char *name);
long python_number(py_object *object, const char *name);

/* python_functions.c. The first must have succeeded before the others are called. */
bool python_functions_prepare(void);

/* Before 3.11 code does not know its qualified name, so this works them out for a whole module. */
void python_functions_qualify(py_object *code);

/* These see to it that the thread has defined the number. A NULL frame is the current one. */
uint64_t python_code_number(py_object *code, py_object *frame);

/* 0 unless the callable is a function or a method written in C. */
uint64_t python_builtin_number(py_object *callable);

/* python_values.c. The result is NULL if an exception ended the call. */
void python_report_call(py_object *code, py_object *frame);
void python_report_return(py_object *code, py_object *frame, py_object *result);

/* python_profile.c, for versions before 3.12. */
bool python_profile_begin(void);

/* The program is about to set or remove a profile function in this thread. */
void python_profile_yield(void);

/* python_setprofile.c */
void python_setprofile_wrap(void);

/* python_monitor.c, for the later ones. */
bool python_monitor_begin(void);

#pragma GCC visibility pop
