/* Reports Python's calls and returns, with their arguments and results if those are asked for. */
#pragma once

#include "mcount-compat/python/functions.h"

/* These send the body of a call or a return, if its values are asked for. */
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

extern __attribute__((visibility("hidden"))) struct python_call {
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
