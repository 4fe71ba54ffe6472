/*
 * Nearly all events are *plain*: ordinary calls and returns with no values, which add no overhead.
 * A run of those is encoded, decoded and counted in one step.
 */
#pragma once

#include "user/store/event_chunk.h"

#define LONGEST_PLAIN_RUN 1024

struct plain_event {
	/* Twice the function, plus OPERATION_CALL for a call. A decoded return names none. */
	uint32_t operation;
	uint32_t delay; /* since the event before */
};

struct plain_run {
	const struct plain_event *events;
	size_t count;
	uint64_t time, overhead; /* of the event before */
};

static inline bool plain_is_call(const struct plain_event *event)
{
	return event->operation & OPERATION_CALL;
}

/* Takes the first event off a run, unless that is empty. */
static inline bool plain_run_take(struct plain_run *run, struct event *event)
{
	if (!run->count)
		return false;
	run->count--;
	run->time += run->events->delay;
	*event = (struct event){ run->time, run->overhead, .function = run->events->operation >> 1,
				 .kind = plain_is_call(run->events) ? EVENT_ENTRY : EVENT_EXIT };
	run->events++;
	return true;
}

/* Puts up to LONGEST_PLAIN_RUN events, and applies them to the stack of open frames. */
void plain_runs_encode(struct event_encoder *encoder, const struct plain_event *events,
		       size_t count, frame_vec *frames);

struct decoded_run {
	const uint8_t *start; /* in the column of operations */
	const uint8_t *operations_end, *times_end;
	uint64_t duration;
	uint32_t first_event, events;
	uint32_t closed; /* frames from before it */
	uint32_t first_opened, opened; /* those that it leaves open, timed from its start */
};

struct decoded_runs {
	VEC(struct decoded_run) runs;
	VEC(struct plain_event) events;
	frame_vec opened;
};

/*
 * Appends the run at a decoder's place, without moving that. Returns false if there is none. The
 * catalog has so many `functions`.
 */
bool plain_runs_decode(struct decoded_runs *runs, const struct event_decoder *decoder,
		       size_t functions);

/* Moves a decoder from a run's start to its end. */
void plain_runs_pass(struct event_decoder *decoder, const struct decoded_run *run);

void plain_runs_clear(struct decoded_runs *runs);
void plain_runs_free(struct decoded_runs *runs);
