/* The calls and waits that a timeline shows, each with its two ends, in the order of time. */
#pragma once

#include "user/model/waits/stack_at_time.h"
#include "user/view/view.h"

/* An ending beside those of enum exit_manner: the task's events ended first. */
#define EXIT_NEVER 0xff

struct slice {
	uint64_t start, end; /* on the plain clock */
	uint32_t task, function;
	uint32_t depth; /* among the frames that are shown */
	uint8_t beginning, ending; /* the manners of its entry and its exit */
	bool is_shown;
	const uint8_t *arguments, *result; /* or NULL */
	const struct wait *wait; /* at the end of a wait; else NULL */
};

struct slice_sink {
	void (*begin)(void *context, const struct slice *slice); /* may be NULL */
	void (*end)(void *context, const struct slice *slice);
	/* A mark or another instant event, inside `depth` frames. */
	void (*instant)(void *context, uint32_t task, uint32_t depth, const struct event *instant);
	void *context;
	const int *error; /* the walk ends early once this is set; may be NULL */
};

/* Every slice that begins also ends. Counts the lower bounds, and finds whether all is empty. */
void slices_walk(struct trace *trace, const struct view_request *request, struct slice_sink sink,
		 struct findings *findings);

/* What is unusual about each end of a slice, such as "not observed"; or NULL. */
const char *slice_start_label(const struct slice *slice);
const char *slice_end_label(const struct slice *slice);

/* The task that ended a wait, if it is among the trace's chosen ones; else NO_TASK. */
uint32_t slice_waker(const struct trace *trace, struct stack_at_time *stack_at_time,
		     const struct slice *slice);
