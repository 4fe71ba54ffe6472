/* What happens in one task. Entries and exits nest properly, and time never runs backwards. */
#pragma once

#include <stdbool.h>

#include "user/base/vec.h"

enum event_kind {
	EVENT_ENTRY,
	EVENT_EXIT, /* of the innermost open frame */
	EVENT_LOST, /* `value` probe hits fell here */
	EVENT_GAP, /* calls may be missing here; `value` is a text that says why */
	EVENT_TASK_NAME, /* `value` is a text */
	EVENT_TASK_EXIT, /* frames that are still open never returned */
	EVENT_DAMAGED, /* made by the reader, where part of the file is unreadable */
	EVENT_SWITCH_OUT, /* the task left its processor; the manner is an enum switch_manner */
	EVENT_SWITCH_IN, /* the values of both are as waits.h says */
	EVENT_INSTANT, /* any other event; its values are two texts, a name and details */
	EVENT_TOPIC_INSTANT, /* an instant that is shown only if its topic is asked for */
};

enum topic {
	TOPIC_LIFECYCLE,
	TOPIC_SAMPLE,
	/* These two are about the call that they lie in, and are filtered out with it. */
	TOPIC_UNWIND,
	TOPIC_BACKTRACE,
	TOPIC_WAIT_STACK,
	TOPIC_SHORT_WAITS,
	TOPIC_LATE_REPLY,
	TOPICS,
};

enum switch_manner {
	SWITCH_WAITING,
	SWITCH_PREEMPTED,
};

enum gap_manner {
	GAP_OTHER,
	GAP_BUDGET, /* the overhead budget dropped only what the text names */
};

/* How a frame begins. Only ENTRY_CALLED and ENTRY_UNSHOWN are calls. */
enum entry_manner {
	ENTRY_CALLED,
	ENTRY_INHERITED, /* it began in the parent, before a fork */
	ENTRY_RESUMED, /* its stack was switched back to */
	ENTRY_UNSHOWN, /* called while tracing was off */
	ENTRY_EARLIER, /* it was found on the stack when tracing began */
	ENTRY_CLIPPED, /* made when reading: it began before the time range */
};

/* How a frame ends. */
enum exit_manner {
	EXIT_RETURNED, /* or was unwound */
	EXIT_UNOBSERVED, /* the time is only the last at which it was known to be open */
	EXIT_SUSPENDED, /* its stack was switched away from */
	EXIT_REPLACED, /* by an exec */
	EXIT_UNSHOWN, /* returned while tracing was off */
};

struct event {
	uint64_t time; /* nanoseconds of CLOCK_MONOTONIC */
	uint64_t overhead; /* how many of the task's nanoseconds so far were spent on probes */
	union {
		uint64_t value;
		/* A list as in values.h, or NULL. A sink only borrows it. */
		const uint8_t *values;
	};
	union {
		uint32_t function; /* of an entry or an exit: its number in the catalog */
		uint32_t topic; /* of an EVENT_TOPIC_INSTANT */
	};
	uint8_t kind;
	uint8_t manner;
	bool hidden; /* set by a filter: not to be shown, but needed to make sense of the rest */
};

static inline bool event_is_frame(const struct event *event)
{
	return event->kind == EVENT_ENTRY || event->kind == EVENT_EXIT;
}

static inline const uint8_t *event_values(const struct event *event)
{
	return event_is_frame(event) || event->kind >= EVENT_SWITCH_OUT ? event->values : NULL;
}

/* Whether a frame's entry says when it was called. */
static inline bool entry_is_timed(enum entry_manner manner)
{
	return manner != ENTRY_INHERITED && manner < ENTRY_EARLIER;
}

/* Whether an event is kept even if the call around it is filtered out. */
static inline bool event_is_lasting(const struct event *event)
{
	return event->kind == EVENT_TOPIC_INSTANT && event->topic != TOPIC_UNWIND &&
	       event->topic != TOPIC_BACKTRACE;
}

static inline bool event_is_switch(const struct event *event)
{
	return event->kind == EVENT_SWITCH_OUT || event->kind == EVENT_SWITCH_IN;
}

/*
 * Whether an event shows that a wait is over, or no longer followed. The others can befall a task
 * that is off its processor: the recorder marks a gap, or another thread renames it.
 */
static inline bool event_ends_wait(const struct event *event)
{
	return event->kind != EVENT_TOPIC_INSTANT && event->kind != EVENT_GAP &&
	       event->kind != EVENT_TASK_NAME;
}

typedef VEC(struct event) event_vec;

struct plain_run;

/* Where a stream of events goes. */
struct event_sink {
	void (*put)(void *context, const struct event *event);
	void *context;
	void (*put_run)(void *context, const struct plain_run *run); /* an optional fast path */
};
