/* Reads Python's objects, and sends them to the recorder. */
#pragma once

#include "mcount-compat/python/cpython.h"
#include "mcount-compat/records.h"

/* NULL once the process is no longer traced. */
static inline struct python_session *python_shared(void)
{
	struct session *shared = session;

	return shared ? &shared->python : NULL;
}

/* The body of the next message; it begins zeroed. */
struct body {
	uint64_t size;
};

/* Sends a message, by the same fast path as the native hooks if possible. */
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
