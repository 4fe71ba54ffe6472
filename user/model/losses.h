/*
 * Finds the statistics that are incomplete: those of a function that the overhead budget dropped or
 * paused, and of every function of a task with lost records, a gap or damage, since any of them may
 * have been called there.
 */
#pragma once

#include "user/base/range.h"
#include "user/model/trace.h"

enum loss_kind {
	LOSS_DROPPED = 1 << 0,
	LOSS_RECORDS = 1 << 1,
	LOSS_GAP = 1 << 2,
	LOSS_DAMAGE = 1 << 3,
	LOSS_WINDOWS = 1 << 4, /* it had its probes for only a part of the time */
};

/* With LOSS_WINDOWS, the bits from here up say for how many thousandths. */
#define COVERAGE_SHIFT 8

/* The loss that an event marks, or 0. */
unsigned loss_of_event(const struct event *event);

/* The union of two sets, with the lesser coverage. */
unsigned losses_join(unsigned a, unsigned b);

/* LOSS_WINDOWS with a function's coverage between two times, or 0 if that is whole. */
unsigned losses_of_windows(const struct catalog *catalog, uint32_t function, uint64_t start,
			   uint64_t end);

/* The times between which a trace's coverage counts. */
struct range losses_span(const struct trace *trace);

/* A set of losses in a few words; NULL for the empty one. It lasts until the next call. */
const char *loss_text(unsigned losses);

/* Call these after reading the trace. If that met a mark, the first call reads it once more. */
unsigned losses_of_function(struct trace *trace, uint32_t function);
unsigned losses_of_task(struct trace *trace, uint32_t task);
