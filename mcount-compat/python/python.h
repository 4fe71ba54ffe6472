/*
 * The hook for Python. It reports every call, and the recorder decides which to show. All of it
 * runs under the GIL, leaves no exception behind, and runs none of the program's code.
 */
#pragma once

#include "mcount-compat/python/cpython.h"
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

/* The quick way is that of the native hooks. */
static inline void python_send(enum python_message message, uint64_t function)
{
	uint64_t address =
		thread.permit == process.permit ?
			machine_add_locally(&thread.cursor.next, sizeof(struct hook_record)) :
			0;
	struct hook_record *record = (struct hook_record *)address;

	if (!(address & (BLOCK_BYTES - BLOCK_HEADER))) {
		records_put(HOOK_PYTHON, function, message, NULL);
		return;
	}
	*record = (struct hook_record){ .time = machine_cycles(), .return_address = message };
	store(&record->what, function << HOOK_KIND_BITS | HOOK_PYTHON);
	__builtin_prefetch(record + 32, 1);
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

/* python_values.c. These send the body of a call or a return, if its values are asked for. */
void python_send_arguments(uint64_t number, py_object *code, py_object *frame);
void python_send_result(uint64_t number, py_object *result);

static inline bool python_wants_values(void)
{
	struct python_session *shared = python_shared();

	return shared && shared->wants_values;
}

/*
 * The numbers of some calls that are under way, which spares their returns a search. A call is
 * known by its frame or its code; either stays alive until it has returned.
 */
#define PYTHON_RECENT_CALLS 512

extern struct python_call {
	const py_object *key;
	uint64_t number;
} python_recent_calls[PYTHON_RECENT_CALLS];

static inline struct python_call *python_recent_call(const py_object *key)
{
	return &python_recent_calls[(uintptr_t)key / 16 % PYTHON_RECENT_CALLS];
}

static inline void python_report_call(py_object *code, py_object *frame)
{
	uint64_t number = python_code_number(code, frame);

	*python_recent_call(frame ?: code) = (struct python_call){ frame ?: code, number };
	if (python_wants_values())
		python_send_arguments(number, code, frame);
	python_send(PYTHON_CALL, number);
}

/* The result is NULL if an exception ended the call. */
static inline void python_report_return(uint64_t number, py_object *result)
{
	if (result && python_wants_values())
		python_send_result(number, result);
	python_send(result ? PYTHON_RETURN : PYTHON_UNWIND, number);
}

/* python_profile.c, for versions before 3.12. */
bool python_profile_begin(void);

/* The program is about to set or remove a profile function in this thread. */
void python_profile_yield(void);

/* python_setprofile.c */
void python_setprofile_wrap(void);

/* python_monitor.c, for the later ones. */
bool python_monitor_begin(void);

#pragma GCC visibility pop
