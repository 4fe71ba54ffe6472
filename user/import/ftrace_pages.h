/* Decodes pages of ftrace's ring buffer, be they from the running kernel or a uftrace recording. */
#pragma once

#include "user/base/vec.h"

enum ftrace_kind {
	FTRACE_ENTRY,
	FTRACE_EXIT,
	FTRACE_LOST, /* `value` events, or 0 if the kernel did not count them */
	FTRACE_OTHER, /* `value` points to its record of `depth` bytes, until the next page */
};

struct ftrace_event {
	uint64_t time;
	uint64_t value; /* of an entry or an exit: the function's address */
	uint32_t task, depth;
	uint32_t order; /* for ftrace_events_sort() */
	uint8_t kind;
	bool in_interrupt; /* a hardware one */
};

typedef VEC(struct ftrace_event) ftrace_event_vec;

/* The last event of a processor. Zeroed at first. */
struct ftrace_position {
	uint64_t time;
	uint32_t task;
};

struct ftrace_decoder;

struct ftrace_decoder *ftrace_decoder_create(void);
void ftrace_decoder_free(struct ftrace_decoder *decoder);

/* Takes the text of an event's `format` file. Events of no known format are skipped. */
bool ftrace_decoder_learn(struct ftrace_decoder *decoder, const char *format);

/* The number with which the records of that format begin. */
uint16_t ftrace_format_type(const char *format);

/*
 * Appends a page's events, and returns false if it is damaged. Nothing tells whose events were
 * lost, so a loss is given to the tasks on either side of it.
 */
bool ftrace_decode(struct ftrace_decoder *decoder, const void *page, size_t size,
		   struct ftrace_position *position, ftrace_event_vec *events);

/* By time. Those with equal times stay in their order. */
void ftrace_events_sort(ftrace_event_vec *events);
