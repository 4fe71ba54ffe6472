/*
 * The values of an instant event of TOPIC_LIFECYCLE: its name, the details that replay shows, and
 * the same facts one by one for scripts. Each fact is a key, whose number is 0 if one value
 * follows, and otherwise the length of the list that follows.
 */
#pragma once

#include "user/store/values.h"

enum lifecycle_kind {
	LIFECYCLE_PROCESS_BEGIN,
	LIFECYCLE_PROCESS_END,
	LIFECYCLE_THREAD_BEGIN,
	LIFECYCLE_THREAD_END,
	LIFECYCLE_FORK,
	LIFECYCLE_EXEC,
	LIFECYCLE_LIBRARY_LOAD,
	LIFECYCLE_LIBRARY_UNLOAD,
	LIFECYCLE_SIGNAL,
	LIFECYCLE_KINDS,
};

/* LIFECYCLE_KINDS if there is none. */
enum lifecycle_kind lifecycle_kind_named(const char *name, size_t length);

/* Collects the facts of one event at a time. A zeroed one is empty. */
struct lifecycle_facts {
	struct value_builder facts, whole;
	byte_vec details;
};

void lifecycle_add_number(struct lifecycle_facts *facts, const char *key, uint64_t number);
void lifecycle_add_address(struct lifecycle_facts *facts, const char *key, uint64_t address);
void lifecycle_add_text(struct lifecycle_facts *facts, const char *key, const char *text);

/* Each of the words ends with a NUL. An empty list is left out. */
void lifecycle_add_words(struct lifecycle_facts *facts, const char *key, const byte_vec *words);

/* The values of an event with the facts added since the last call, valid until the next. */
const uint8_t *lifecycle_finish(struct lifecycle_facts *facts, enum lifecycle_kind kind);
void lifecycle_facts_free(struct lifecycle_facts *facts);
